"""The lab's cache: slow things, built once and kept outside the checkout."""

import fcntl
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("GPUFABRIC_LAB_CACHE", "/var/cache/gpufabric-lab")).resolve()
CUDA = "13.0"
CUDA_HOME = f"usr/local/cuda-{CUDA}"
DRIVER_STUB = "lib64/stubs/libcuda.so"
# Each with its header, its functions' return type, and the error that stands for a stub.
STUBS = {DRIVER_STUB: ("cuda.h", "CUresult", 34), "lib64/stubs/libnvidia-ml.so": ("nvml.h", "nvmlReturn_t", 9)}
CUDA_PARTS = ("cuda-nvcc", "cuda-runtime", "cuda-cccl", "cuda-crt", "nvvm", "nvml-dev", "nvtx")


class LabError(Exception):
    """The lab or one of its nodes does not work."""


def call(*argv, **options):
    """Run a program on this machine and return its output."""
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise LabError(f"{shlex.join(argv)} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def pip(*argv):
    # The lab names its own versions, whatever this machine holds its pip to.
    return call(sys.executable, "-m", "pip", *argv, umask=0o022, env={**os.environ, "PIP_CONSTRAINT": os.devnull})


def cached(name, inputs, build):
    """The folder that build(folder) fills. It is built again only when `inputs` change."""
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    final = CACHE / f"{name}-{key}"
    if final.exists():
        return final
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not final.exists():
            print(f"lab: building {final}", file=sys.stderr, flush=True)
            partial = CACHE / f".{name}.partial"
            if partial.exists():
                shutil.rmtree(partial)
            partial.mkdir()
            partial.chmod(0o755)
            build(partial)
            partial.rename(final)
    return final


def toolkit_layer(version=CUDA):
    """A root file system that holds only the CUDA toolkit."""
    requirements = [f"nvidia-{name}=={version}.*" for name in CUDA_PARTS]

    def build(root):
        wheels, home = root / "wheels", root / f"usr/local/cuda-{version}"
        pip("install", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", wheels, *requirements)
        call("mkdir", "-p", home.parent, umask=0o022)
        (wheels / "nvidia/cu13").rename(home)
        shutil.rmtree(wheels)
        (home / "lib").rename(home / "lib64")
        (home / "lib").symlink_to("lib64")
        (home / "lib64/libcudart.so").symlink_to("libcudart.so.13")
        (home.parent / "cuda").symlink_to(home.name)
        for name, interface in STUBS.items():
            _build_stub(home, name, *interface)

    return cached("toolkit", (requirements, STUBS), build)


def _build_stub(home, name, header, returned, error):
    """The wheels lack it. Like NVIDIA's, it is for linking, and each function returns an error."""
    functions = set(re.findall(rf"\b{returned}\s+(\w+)\s*\(", call("gcc", "-E", home / "include" / header)))
    stub, source = home / name, home / "stub.c"
    source.write_text("".join(f"int {function}(void) {{ return {error}; }}\n" for function in sorted(functions)))
    call("mkdir", "-p", stub.parent, umask=0o022)
    call("gcc", "-shared", "-fPIC", f"-Wl,-soname,{stub.name}.1", "-o", stub, source, umask=0o022)
    source.unlink()


def cuda_toolkit():
    """A CUDA 13.0 toolkit (bin/nvcc, include, lib64), assembled from NVIDIA's wheels."""
    return toolkit_layer() / CUDA_HOME
