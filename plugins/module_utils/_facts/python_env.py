"""The target Python environment, with its torch, NVSHMEM, NCCL and DeepEP. torch is never imported."""

from __future__ import annotations

import glob
import inspect
import json
import os
import pwd
import re
import shutil

from .._base.as_user import as_user
from .._base.formats import VERSION
from .._base.mounts import network_identity
from .._base.owner import controlling_user
from .._base.problem import Problem
from .._base.process import run
from .._base.sysroot import Sysroot, Unknown
from . import python_probe
from .deepep import read_extension
from .python_description import Description, TorchFiles
from .records import DeepEp, NvidiaWheel, Package, Python, Torch
from .requirements import applicable

# Any Python can run this much. The current folder is taken off the path before anything is imported from it.
_START = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "sys.version_info >= (3, 8) or sys.exit('Python %d.%d is older than 3.8' % sys.version_info[:2]); "
    "exec(sys.stdin.read())"
)
_INTERPRETERS = ("bin/python", "bin/python3", "python", "python3")
_REQUIREMENTS_MATTER = ("vllm", "sglang", "deep-ep", "sgl-deep-ep")


def read_python(executable: str | None, timeout: float = 20, unknown: Unknown | None = None) -> Python | None:
    """None when the interpreter does not run; unknown["python"] then says why."""
    unknown = {} if unknown is None else unknown
    if not executable:
        return None
    found = executable if "/" in executable else shutil.which(executable)
    if found is None:
        unknown["python"] = f"{executable} is not on PATH"
        return None
    path = os.path.abspath(found)
    uid = _owner(path)
    # sudo may keep the login's HOME, whose start-up files root must not run.
    home = {"HOME": _account(0)[1]} if uid == 0 and os.geteuid() == 0 else None
    probe = run(
        [path, "-B", "-E", "-c", _START], stdin=inspect.getsource(python_probe), timeout=timeout, uid=uid, env=home
    )
    if probe.rc:
        unknown["python"] = _why_not_a_program(path, uid, timeout) or probe.last_line
        return None
    answer = _description(probe.stdout)
    if answer is None:
        unknown["python"] = f"{path} did not answer as a Python interpreter does"
        return None
    packages = _packages(answer)
    torch = answer["packages"].get("torch")
    torch_requires = applicable(torch["requires"], answer["version"]) if torch else {}
    return {
        "executable": path,
        "uid": uid,
        "owner": _account(uid)[0],
        "version": answer["version"],
        "abi": answer["abi"],
        "prefix": answer["prefix"],
        "site_packages": answer["site_packages"],
        "kind": answer["kind"],
        "externally_managed": answer["externally_managed"],
        "headers": answer["headers"],
        "shared": network_identity(answer["real_prefix"], Sysroot().text("/proc/self/mountinfo", 16 << 20) or ""),
        "torch": _torch(answer["torch"], packages.get("torch"), torch_requires, unknown) if answer["torch"] else None,
        "nvshmem": _nvidia_wheel("nvshmem", packages, torch_requires, unknown),
        "nccl": _nvidia_wheel("nccl", packages, torch_requires, unknown),
        "packages": packages,
        "deepep": _deepep(answer["deepep_files"], uid, timeout, unknown),
    }


def _owner(executable: str) -> int:
    """A virtual environment is its folder's owner's, although its interpreter is a link to root's."""
    folder = os.path.dirname(executable)
    prefix = os.path.dirname(folder)
    start_up_files = [f"{prefix}/pyvenv.cfg", *glob.glob(f"{glob.escape(prefix)}/lib/python3*/site-packages")]
    return controlling_user(folder, executable, *start_up_files)


def _why_not_a_program(path: str, uid: int, timeout: float) -> str | None:
    """The system says "Permission denied" for both. The owner looks, since root may not on NFS."""

    def look() -> str | None:
        if os.path.isdir(path):
            inside = next((name for name in _INTERPRETERS if os.path.isfile(os.path.join(path, name))), None)
            return f"{path} is a folder; use {f'its {inside}' if inside else 'the bin/python of an environment'}"
        return f"{path} is not executable" if os.path.isfile(path) and not os.access(path, os.X_OK) else None

    try:
        return as_user(uid, look, timeout)
    except Problem:
        return None


def _account(uid: int) -> tuple[str, str]:
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return str(uid), "/nonexistent"
    return account.pw_name, account.pw_dir


def _description(output: str) -> Description | None:
    """The probe's own line. Start-up files may print others."""
    lines = [line for line in output.splitlines() if line.startswith('{"version"')]
    try:
        answer: Description = json.loads(lines[-1] if lines else "")
    except ValueError:
        return None
    return answer if set(answer) == set(Description.__annotations__) else None


def _packages(answer: Description) -> dict[str, Package]:
    packages: dict[str, Package] = {}
    for name, installed in answer["packages"].items():
        packages[name] = {"version": installed["version"], "location": installed["location"]}
        if name in _REQUIREMENTS_MATTER:
            packages[name]["requires"] = applicable(installed["requires"], answer["version"])
    return packages


def _torch(files: TorchFiles, package: Package | None, requires: dict[str, str], unknown: Unknown) -> Torch:
    stated = files["version"] or (package["version"] if package else None)
    if stated is None:
        unknown["python.torch.version"] = "neither torch/version.py nor the package's metadata states it"
    if files["archs"] is None:
        unknown["python.torch.archs"] = "torch/utils/cpp_extension.py has no list of supported archs"
    return {
        "version": _comparable(stated, "python.torch.version", unknown),
        "cuda": _comparable(files["cuda"], "python.torch.cuda", unknown),
        "hip": files["hip"],
        "archs": files["archs"],
        "requires": requires,
    }


def _comparable(version: str | None, fact: str, unknown: Unknown) -> str | None:
    """A package may state anything, and the controller compares this one."""
    if version is None or re.fullmatch(VERSION, version):
        return version
    unknown[fact] = f"the package states {version!a:.60}, which is not a version"
    return None


def _deepep(files: list[str] | None, uid: int, timeout: float, unknown: Unknown) -> DeepEp | None:
    if not files:
        return None
    try:
        return as_user(uid, lambda: read_extension(*files), timeout)
    except (Problem, OSError) as error:
        unknown["python.deepep"] = str(error)
        return None


def _nvidia_wheel(
    library: str, packages: dict[str, Package], torch_requires: dict[str, str], unknown: Unknown
) -> NvidiaWheel | None:
    """The cu12 and cu13 wheels share one folder; where both are recorded, torch's is the one that counts."""
    names = [name for name in packages if name.startswith(f"nvidia-{library}-")]
    if not names:
        return None
    name = next((name for name in names if name in torch_requires), names[0])
    package = packages[name]
    if not _comparable(package["version"], f"python.{library}", unknown):
        return None
    return {"version": package["version"], "distribution": name, "path": f"{package['location']}/nvidia/{library}"}
