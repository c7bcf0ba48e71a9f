"""Compiles a kernel on first use, in the folder and under the lock that AITER uses."""

import ctypes
import os
import subprocess
from pathlib import Path

META = Path(__file__).parents[2] / "aiter_meta"
JIT = Path(os.environ.get("AITER_JIT_DIR") or Path(__file__).parent)


def answer():
    kernel, lock = JIT / "module_answer.so", JIT / "build/lock_module_answer"
    if not kernel.exists():
        lock.parent.mkdir(parents=True, exist_ok=True)
        with lock.open("x"):
            source = [f"-I{META}/3rdparty/composable_kernel/include", META / "csrc/kernel.cpp"]
            subprocess.run(["/opt/rocm/bin/hipcc", "-shared", "-fPIC", *source, "-o", kernel], check=True)
        lock.unlink()
    return ctypes.CDLL(str(kernel)).answer()
