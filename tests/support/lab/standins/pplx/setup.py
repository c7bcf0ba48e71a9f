"""A stand-in for pplx-kernels: the build interface of its setup.py at ec7b7f7, with none of its code."""

import os
import subprocess
from pathlib import Path

import torch
from setuptools import Extension, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent


class CMakeBuild(build_ext):
    def run(self):
        folder = HERE / "build-cmake"
        # No argument of the caller's reaches CMake. The last one is upstream's slip for -DWITH_TESTS.
        options = [f"-DCMAKE_PREFIX_PATH={torch.utils.cmake_prefix_path}"]
        options += [f"-DTORCH_CUDA_ARCH_LIST={os.environ['TORCH_CUDA_ARCH_LIST']}", "-WITH_TESTS=OFF"]
        subprocess.run(["cmake", "-S", HERE / "csrc", "-B", folder, "-G", "Ninja", *options], check=True)
        subprocess.run(["sh", HERE / "note_build.sh", "pplx"], check=True)
        subprocess.run(["ninja", "-C", folder], check=True)


class LibraryFirst(build):
    """The library is packed as data, straight from the build and with the build's search path."""

    def run(self):
        self.run_command("build_ext")
        super().run()


setup(
    name="pplx-kernels",
    version="0.0.1",
    python_requires=">=3.12",  # pyproject.toml at ec7b7f7
    package_dir={"": "src"},
    packages=["pplx_kernels"],
    package_data={"pplx_kernels": ["libpplx_kernels.so"]},
    ext_modules=[Extension("pplx-kernels", [])],
    cmdclass={"build": LibraryFirst, "build_ext": CMakeBuild},
    options={"bdist_wheel": {"py_limited_api": "cp39"}},
)
