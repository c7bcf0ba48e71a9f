"""Compile the simulated GPU libraries against the vendors' headers."""

import subprocess
from pathlib import Path

SOURCES = Path(__file__).parent
HIP_LIBRARY = "libamdhip64.so.5"
LIBRARIES = {
    "libnvidia-ml.so.1": ("nvml.c", []),
    "libcuda.so.1": ("cuda.c", []),
    "compat/libcuda.so.1": ("cuda.c", ["-DCOMPAT"]),
}


def build_libraries(cuda_include: Path, out: Path) -> None:
    for name, (source, defines) in LIBRARIES.items():
        _compile(source, defines, cuda_include, out / name)


def build_hip(hip_include: Path, out: Path) -> None:
    _compile("hip.c", ["-D__HIP_PLATFORM_AMD__"], hip_include, out / HIP_LIBRARY)


def _compile(source, defines, include, library):
    library.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-shared", "-fPIC", "-O2", "-Wall", "-Werror", "-D_GNU_SOURCE", f"-Wl,-soname,{library.name}"]
    sources = [SOURCES / source, SOURCES / "machine.c"]
    subprocess.run(["gcc", *flags, *defines, "-isystem", include, *sources, "-o", library], check=True)
