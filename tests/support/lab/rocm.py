"""Stand-ins for ROCm and for a Python environment with a ROCm torch, as a ROCm image has them."""

import io
import tarfile

PYTHON = "/opt/venv/bin/python"
SITE = "/opt/venv/lib/python3.11/site-packages"
OFFLOAD_LOG = "/tmp/hipcc-offload-archs"
ROCM, TORCH, TRITON = "7.0.0", "2.9.0+rocm7.0", "3.5.0"

_HIPCC = f"""#!/bin/sh
# g++ under another name. The archs go to a log, a line each, and into the macro OFFLOAD_ARCHS.
archs=
for argument; do
    shift
    case $argument in
    --version) echo "HIP version: {ROCM} (stand-in)"; exit ;;
    --offload-arch=*)
        archs=${{archs:+$archs;}}${{argument#*=}}
        (umask 0; echo "${{argument#*=}}" >>{OFFLOAD_LOG}) 2>/dev/null ;;
    *.hip | *.cu) set -- "$@" -x c++ "$argument" -x none ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec g++ "-DOFFLOAD_ARCHS=\\"$archs\\"" "$@"
"""
_TORCH = "from . import cuda, version\n\n__version__ = version.__version__\n"
_INSTALL = 'mkdir -p "$1/" && /usr/bin/python3 -m venv --without-pip "$1/opt/venv" && tar -x -C "$1/"'
_RELOCATE = 'if [ -n "$1" ]; then sed -i "s|$1/opt/venv|/opt/venv|g" "$1"/opt/venv/bin/activate*; fi'


def install_rocm(node, root=""):
    """Write /opt/rocm and /opt/venv under `root`, which may become a container's /."""
    files = {
        "/opt/rocm/.info/version": f"{ROCM}\n",
        "/opt/rocm/bin/hipcc": _HIPCC,
        **{f"/opt/rocm/amdgcn/bitcode/oclc_isa_version_{isa}.bc": "" for isa in ("908", "90a", "942", "950")},
        **_distribution(
            "torch",
            TORCH,
            {
                "__init__.py": _TORCH,
                "version.py": f"__version__ = '{TORCH}'\ncuda = None\nhip = '{ROCM}'\n",
                "cuda.py": "def is_available():\n    return False\n",
            },
        ),
        **_distribution("triton", TRITON, {"__init__.py": f"__version__ = '{TRITON}'\n"}),
    }
    node.run("sh", "-c", f"umask 022 && {_INSTALL} && {_RELOCATE}", "sh", root, input=_archive(files))


def _distribution(name, version, sources):
    info = f"{name}-{version}.dist-info"
    files = {f"{name}/{path}": text for path, text in sources.items()}
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    return {f"{SITE}/{path}": text for path, text in files.items()}


def _archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size, member.mode = len(text.encode()), 0o755 if "/bin/" in path else 0o644
            member.mtime = 1767225600
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
