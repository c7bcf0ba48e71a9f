import os
import venv

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.mounts import network_identity
from ansible_collections.gpufabric.stack.plugins.module_utils._base.owner import controlling_user
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import python_env
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.requirements import applicable
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker
from support.facts import read_python

TORCH = {
    "torch/__init__.py": "raise SystemExit('torch was imported')",
    "torch/version.py": "__version__ = '2.9.0+cu130'\ncuda: Optional[str] = '13.0'\nhip: Optional[str] = None\n",
    "torch/utils/cpp_extension.py": "    supported_arches = ['8.0', '9.0',\n    '9.0a']\n",
    "torch-2.9.0.dist-info/METADATA": "Version: 2.9.0\nRequires-Dist: filelock\n"
    'Requires-Dist: nvidia_nvshmem_cu13==3.4.5; platform_system == "Linux"\n'
    'Requires-Dist: optree (>=0.13) ; extra == "optree"\n\nRequires-Dist: prose',
    "nvidia_nvshmem_cu12-3.3.9.dist-info/METADATA": "Version: 3.3.9\n",
    "nvidia_nvshmem_cu13-3.4.5.dist-info/METADATA": "Version: 3.4.5\n",
    "vllm-0.11.0.dist-info/METADATA": "Version: 0.11.0\nRequires-Dist: torch==2.9.0\n",
    "other-1.0.dist-info/METADATA": "Version: 1.0\n",
    "later/vllm-0.9.0.dist-info/METADATA": "Version: 0.9.0\n",
    "noisy.py": "print('hello', end='')",
    "start.pth": "later\nimport noisy",
}


def make_venv(folder):
    venv.create(folder, symlinks=True)
    return str(folder / "bin/python"), next(folder.glob("lib/*/site-packages"))


def test_an_environment_with_torch(tmp_path, put):
    python, site = make_venv(tmp_path)
    put(site, TORCH)
    facts = read_python(python)
    assert (facts["kind"], facts["prefix"], facts["site_packages"]) == ("venv", str(tmp_path), str(site))
    assert facts["torch"] == {
        "version": "2.9.0+cu130",
        "cuda": "13.0",
        "hip": None,
        "archs": ["8.0", "9.0", "9.0a"],
        "requires": {"filelock": "", "nvidia-nvshmem-cu13": "==3.4.5"},
    }
    assert facts["nvshmem"] == {
        "version": "3.4.5",
        "distribution": "nvidia-nvshmem-cu13",
        "path": f"{site}/nvidia/nvshmem",
    }
    assert facts["nccl"] is None
    assert facts["packages"]["vllm"] == {"version": "0.11.0", "location": str(site), "requires": {"torch": "==2.9.0"}}
    assert "other" not in facts["packages"]
    assert list(tmp_path.rglob("*.pyc")) == []


def test_text_that_is_no_version_is_unknown_where_the_controller_would_compare_it(tmp_path, put):
    python, site = make_venv(tmp_path)
    odd = {
        "torch/version.py": "__version__ = 'main-1a2b'\ncuda = '13.x'\n",
        "nvidia_nccl_cu13-1.dist-info/METADATA": "Version: custom\n",
        "vllm-0.11.0.dist-info/METADATA": "Version: nightly\n",
    }
    put(site, {**TORCH, **odd})
    unknown = {}
    facts = read_python(python, 20, unknown)
    assert (facts["torch"]["version"], facts["torch"]["cuda"], facts["nccl"]) == (None, None, None)
    assert facts["packages"]["vllm"]["version"] == "nightly"
    assert unknown == {
        f"python.{name}": f"the package states '{text}', which is not a version"
        for name, text in {"torch.version": "main-1a2b", "torch.cuda": "13.x", "nccl": "custom"}.items()
    }


def test_a_relative_folder_on_the_path_gives_an_absolute_interpreter(tmp_path, monkeypatch):
    python = make_venv(tmp_path)[0]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "bin")
    assert read_python("python")["executable"] == python


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "No such file"),
        ("echo hello", "did not answer"),
        ("""echo '{"version": 1}'""", "did not answer"),
        ("exec sleep 60", "did not finish"),
    ],
)
def test_an_interpreter_that_does_not_run(tmp_path, put, script, reason):
    put(tmp_path, {"python": f"#!/bin/sh\n{script}"} if script else {})
    unknown = {}
    assert read_python(str(tmp_path / "python"), 0.2 if "finish" in reason else 20, unknown) is None
    assert reason in unknown["python"]


def test_a_users_interpreter_runs_as_that_user(public_folder, put):
    put(public_folder, {"env/bin/real": "#!/bin/sh\nid -u >&2; exit 1"})
    (public_folder / "python").symlink_to("env/bin/real")
    os.chown(public_folder / "env", 54321, 54321)
    unknown = {}
    read_python(str(public_folder / "python"), unknown=unknown)
    assert unknown == {"python": "54321"}


def test_the_owner_of_a_folder_that_cannot_be_entered(public_folder):
    """An unprivileged caller stands in for root on a file system that squashes it."""
    (public_folder / "home/env/bin").mkdir(parents=True)
    os.chown(public_folder / "home", 54321, 54321)
    (public_folder / "home").chmod(0o700)
    os.seteuid(65534)
    try:
        assert controlling_user(str(public_folder / "home/env/bin/python")) == 54321
    finally:
        os.seteuid(0)


MOUNTS = """1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 0:40 / /home rw shared:1 - nfs4 files:/export/home rw
3 2 8:2 / /home/local rw - xfs /dev/sdb rw
4 1 0:41 /team /my\\040data rw - lustre 192.0.2.1@o2ib:/scratch rw
"""


@pytest.mark.parametrize(
    ("path", "identity"),
    [
        ("/home/ada/env", "files:/export/home/ada/env"),
        ("/my data/env", "192.0.2.1@o2ib:/scratch/team/env"),
        ("/home/local/env", None),
        ("/homework/env", None),
    ],
)
def test_network_identity(path, identity):
    assert network_identity(path, MOUNTS) == identity


COMPARISONS = st.sampled_from(
    [
        'python_version >= "3.9"',
        "python_version<'3.11'",
        'python_full_version == "3.11.*"',
        'sys_platform != "linux"',
        'platform_system == "Linux"',
        'platform_machine in "x86_64 aarch64"',
        'extra == "dev"',
    ]
)
MARKERS = st.recursive(
    COMPARISONS,
    lambda inner: st.builds(str.format, st.sampled_from(["{} and {}", "{} or {}", "({} or {})"]), inner, inner),
    max_leaves=6,
)


@given(MARKERS)
def test_markers_agree_with_packaging(marker):
    expected = Marker(marker).evaluate({"python_version": "3.11", "python_full_version": "3.11.2", "extra": ""})
    assert applicable([f"Some_Name[x] (>=1, <2) ; {marker}"], "3.11.2") == ({"some-name": ">=1,<2"} if expected else {})


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("env", "is a folder; use its bin/python"),
        ("env/bin", "is a folder; use its python"),
        ("", "is a folder; use the bin/python of an environment"),
        ("env/bin/python", "is not executable"),
    ],
)
def test_what_is_no_program_is_called_what_it_is(tmp_path, given, told):
    (tmp_path / "env/bin").mkdir(parents=True)
    (tmp_path / "env/bin/python").touch()
    unknown = {}
    assert python_env.read_python(str(tmp_path / given), unknown=unknown) is None
    assert unknown == {"python": f"{tmp_path / given} {told}"}
