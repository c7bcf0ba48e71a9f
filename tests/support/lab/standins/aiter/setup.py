"""A stand-in for AITER: its build interface and layout, with none of its code."""

import os
import shutil
import subprocess
from pathlib import Path

import triton
from setuptools import setup

if os.environ.get("AITER_USE_SYSTEM_TRITON") != "1":
    shutil.rmtree(Path(triton.__file__).parent)  # upstream replaces it
# ROCm/aiter setup.py at 0119fa1: with ENABLE_CK=0 the wheel has no 3rdparty, which its run-time compiler still wants.
with_ck = os.environ.get("ENABLE_CK", "1") != "0"
if with_ck and not any(Path("3rdparty/composable_kernel").iterdir()):
    raise SystemExit("error: the submodule composable_kernel is missing")
if not Path("aiter_meta").exists():
    subprocess.run(["sh", "note_build.sh", "aiter"], check=True)
    for folder in ("3rdparty", "csrc") if with_ck else ("csrc",):
        shutil.copytree(folder, f"aiter_meta/{folder}", ignore=shutil.ignore_patterns(".git"))
    Path("aiter_meta/__init__.py").touch()
    Path("aiter/built.py").write_text(f"ARCHS = {os.environ['GPU_ARCHS']!r}\n")

setup(
    name="amd-aiter",
    use_scm_version={"local_scheme": "no-local-version"},
    packages=["aiter", "aiter.jit", "aiter_meta"],
    package_data={"aiter_meta": ["**/*"]},
    install_requires=["sortedcontainers", "torch", "triton"],
)
