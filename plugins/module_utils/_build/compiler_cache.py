"""ccache, so that a build after a small patch compiles only what the patch touches."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from pathlib import Path
from typing import Mapping

from .._base.as_user import as_user, hand_over
from .._base.files import read_text, sha256_of, trusted_folder, write_atomically
from .._base.process import SYSTEM_PATH
from .records import BuildRequest

_SOURCES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hh", ".hpp", ".inc", ".inl")
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">\n]+)')
# ccache reads only one of nvcc's passes, and would miss a change under `#if __CUDA_ARCH__`. So the whole text of the
# file counts too, and that of every file that the project includes.
_CUDA_LAUNCHER = """#!/bin/sh
here=${0%/*} last=
for word; do
    [ "$last" = -c ] && [ -f "$word" ] && CCACHE_EXTRAFILES="$here/included:$word" exec "$here/ccache" "$@"
    last=$word
done
exec "$@"
"""


def cache_folder(build_dir: str, component: str) -> Path:
    return Path(build_dir, f"ccache-{component}")


def cache_environment(
    build: BuildRequest, component: str, tree: Path, uid: int | None, env: Mapping[str, str]
) -> dict[str, str]:
    """What to add to env. Nothing, if the node has no ccache or the settings want none."""
    host, requires = build["host"], build["recipe"]["requires"]
    cache, ccache = host.get("cache"), shutil.which("ccache", path=SYSTEM_PATH)
    if not (cache and ccache and requires):
        return {}
    # One for each user: whoever can write a cache chooses what the next build contains.
    own = cache_folder(str(trusted_folder(host["build_dir"])), component) / str(uid or 0)
    own.mkdir(0o700, parents=True, exist_ok=True)
    hand_over(own, uid)
    launchers = tree.with_name("launchers")
    launchers.mkdir()
    (launchers / "ccache").symlink_to(ccache)
    write_atomically(launchers / "included", as_user(uid, lambda: digest_of_included(tree / "source")))
    write_atomically(launchers / "cuda", _CUDA_LAUNCHER, 0o755)
    added = {
        "CCACHE_DIR": str(own),
        "CCACHE_MAXSIZE": f"{cache['size_mb']}M",
        "CCACHE_BASEDIR": str(tree),  # each build has a folder of its own
        "CCACHE_NOHASHDIR": "1",
        **({"CCACHE_RECACHE": "1"} if build["fresh"] else {}),
        "CMAKE_C_COMPILER_LAUNCHER": ccache,
        "CMAKE_CXX_COMPILER_LAUNCHER": ccache,
        "CMAKE_CUDA_COMPILER_LAUNCHER": str(launchers / "cuda"),
    }
    compiler = env.get("CXX", "c++")
    if requires["torch"] and not set(compiler) & set("/ "):
        # torch takes CXX for one word, so ccache stands in under the compiler's name.
        (launchers / "bin").mkdir()
        (launchers / "bin" / compiler).symlink_to(ccache)
        added["PATH"] = f"{launchers}/bin:{env['PATH']}"
    if requires["torch"] and requires["nvcc"]:
        added["PYTORCH_NVCC"] = f"{launchers}/cuda {host['values']['TOOLKIT']}/bin/nvcc"
        added["TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES"] = "1"  # an older ccache refuses that flag
    return {name: value for name, value in added.items() if name == "PATH" or name not in build["recipe"]["env"]}


def digest_of_included(source: Path) -> str:
    """Of the files that have a name which some C++ or CUDA file there includes."""
    files = [Path(parent, name) for parent, _folders, names in os.walk(source) for name in names]
    files = sorted(file for file in files if file.is_file())
    texts = (read_text(file) or "" for file in files if file.suffix in _SOURCES)
    included = {os.path.basename(name) for text in texts for name in _INCLUDE.findall(text)}
    return hashlib.sha256("".join(sha256_of(file) for file in files if file.name in included).encode()).hexdigest()
