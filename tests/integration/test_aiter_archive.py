"""What the role assumes of AITER, held against its source archive on PyPI. None of its code is run."""

import os
import re
import sys
from fnmatch import fnmatch
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.installed import find_aiter
from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.jit import LOCKS
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.python_env import read_python
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch.download import download
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.pins import pins
from support.lab.cache import cached, call

VERSION = "0.1.7.post2.dev18"
SHA256 = "561b9b2baa4e75ea02890f2e54d1c2ce9e5c128bd1012b4f4780d47e1a5a41a1"


@pytest.fixture(scope="module")
def source():
    def fetch(folder):
        # Not with pip, which would run its setup.py.
        archive = folder / "source.tar.gz"
        page = f"{os.environ.get('PIP_INDEX_URL', Context({}).index_url).rstrip('/')}/amd-aiter/"
        with urlopen(page, timeout=120) as listing:
            link = re.search(rf'href="([^"#]*amd_aiter-{VERSION}\.tar\.gz)', listing.read().decode())[1]
        download(Context({}), urljoin(page, link), SHA256, archive)
        call("tar", "-xf", archive, "-C", folder, "--strip-components=1", "--no-same-owner", umask=0o022)
        archive.unlink()

    return cached("aiter", SHA256, fetch)


def environment(folder, *search_path):
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    (next(folder.glob("lib/*/site-packages")) / "aiter.pth").write_text("\n".join(map(str, search_path)))
    return str(folder / "bin/python")


def test_it_is_found_and_its_version_names_no_commit(source, tmp_path):
    python = environment(tmp_path, source)
    assert find_aiter(python, None) == {
        "folder": str(source / "aiter"),
        "genuine": True,
        "distribution": "amd-aiter",
        "version": VERSION,
        "commit": None,
    }
    assert read_python(python)["packages"]["amd-aiter"]["version"] == VERSION


def test_in_a_checkout_the_commit_is_gits(source, tmp_path):
    checkout = tmp_path / "checkout"
    call("git", "init", checkout)
    call("git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-mA", cwd=checkout)
    (checkout / "aiter").symlink_to(source / "aiter")
    found = find_aiter(environment(tmp_path / "env", checkout, source), None)
    assert found["commit"] == call("git", "rev-parse", "HEAD", cwd=checkout).strip()


def test_it_has_the_files_that_the_proof_asks_for(source):
    assert [name for name in pins("aiter")["files"] if not (source / name).exists()] == []


def test_its_archs_and_variables_are_the_roles(source):
    core = (source / "aiter/jit/core.py").read_text()
    archs = set(re.findall(r"gfx\w+", re.search(r"allowed_archs = \[(.*?)\]", core, re.DOTALL)[1]))
    assert {"gfx942", "gfx950"} <= archs <= set(pins("aiter")["archs"])
    assert '"GPU_ARCHS"' in core
    assert '"AITER_JIT_DIR"' in core
    assert '"PREBUILD_KERNELS"' in (source / "setup.py").read_text()


def test_its_locks_are_where_the_role_looks(source):
    core = (source / "aiter/jit/core.py").read_text()
    paths = dict(re.findall(r'^ *(bd_dir|lock_path|op_dir|opbd_dir) = f"(.*)"', core, re.MULTILINE))

    def expand(name):
        return re.sub(r"\{(.*?)\}", lambda part: expand(part[1]) if part[1] in paths else "X", paths[name])

    assert fnmatch(expand("lock_path"), f"X/{LOCKS[0]}")
    assert fnmatch(f"{expand('opbd_dir')}/lock", f"X/{LOCKS[1]}")
