"""ccache, so that a build after a small patch compiles only what the patch touches."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Mapping

from .._base.as_user import hand_over
from .._base.files import trusted_folder
from .._base.process import SYSTEM_PATH
from .records import BuildRequest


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
    added = {
        "CCACHE_DIR": str(own),
        "CCACHE_MAXSIZE": f"{cache['size_mb']}M",
        "CCACHE_BASEDIR": str(tree),  # each build has a folder of its own
        "CCACHE_NOHASHDIR": "1",
        **({"CCACHE_RECACHE": "1"} if build["fresh"] else {}),
        **{f"CMAKE_{language}_COMPILER_LAUNCHER": ccache for language in ("C", "CXX", "CUDA")},
    }
    compiler = env.get("CXX", "c++")
    if requires["torch"] and not set(compiler) & set("/ "):
        # torch takes CXX for one word, so ccache stands in under the compiler's name.
        links = tree.with_name("ccache")
        links.mkdir()
        (links / compiler).symlink_to(ccache)
        added["PATH"] = f"{links}:{env['PATH']}"
    if requires["torch"] and requires["nvcc"]:
        added["PYTORCH_NVCC"] = f"{ccache} {host['values']['TOOLKIT']}/bin/nvcc"
    return {name: value for name, value in added.items() if name == "PATH" or name not in build["recipe"]["env"]}
