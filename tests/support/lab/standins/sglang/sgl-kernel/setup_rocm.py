"""A stand-in for the build of SGLang's kernels. Like the real one, it builds for gfx942 unless it is told otherwise."""

import os
import subprocess
from pathlib import Path

from setuptools import Extension, setup

if "for-cuda" in Path("pyproject.toml").read_text():
    raise SystemExit("error: pyproject.toml is the one for CUDA")
# sgl-project/sglang python/sglang/kernels/aot/setup_rocm.py at 1604923 ends for any other arch. Older ones know fewer.
supported_targets = ["gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1102", "gfx1200", "gfx1201", "gfx1250"]
amdgpu_target = os.environ.get("AMDGPU_TARGET", "gfx942")
if amdgpu_target not in supported_targets:
    raise SystemExit(f"error: no kernels for {amdgpu_target}")
subprocess.run(["sh", "note_build.sh", "sgl-kernel"], check=True)
macros = [("ARCH", f'"{amdgpu_target}"')]
setup(
    packages=["sgl_kernel"],
    package_dir={"": "python"},
    ext_modules=[Extension("sgl_kernel.common_ops", ["csrc/common_ops.c"], define_macros=macros)],
)
