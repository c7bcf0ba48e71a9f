"""A stand-in for DeepEP: its build interface, with none of its code. The file GENERATION says which one."""

import importlib.metadata
import importlib.util
import os
import subprocess
from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

HERE = Path(__file__).resolve().parent
GENERATION = (HERE / "GENERATION").read_text().strip()
RELEASE = {"v1": "1.2.1", "hybrid-ep": "1.2.1", "v2": "2.1.0", "v2.5": "2.5.0"}[GENERATION]


class NotedBuild(BuildExtension):
    def run(self):
        subprocess.run(["sh", HERE / "note_build.sh", "deepep"], check=True)
        super().run()


def git(*argv):
    return subprocess.check_output(["git", *argv], cwd=HERE, text=True).strip()


def version():
    first = RELEASE.startswith("1.")
    try:
        dirty = not first and git("status", "--porcelain")
        return f"{RELEASE}+{'local' if dirty else git('rev-parse', '--short', 'HEAD')}"
    except (OSError, subprocess.CalledProcessError):
        return RELEASE if first else f"{RELEASE}+local"


def find_v1_nvshmem():
    """Its folder, or None, and the name of its host library."""
    if "NVSHMEM_DIR" in os.environ:
        folder = os.environ["NVSHMEM_DIR"]
        assert os.path.exists(folder), f"NVSHMEM_DIR does not exist: {folder}"
        return folder, "libnvshmem_host.so"
    spec = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.nvshmem")
    if not spec:
        print("Warning: no NVSHMEM. All internode and low-latency features are disabled")
        return None, None
    return spec.submodule_search_locations[0], "libnvshmem_host.so.3"


def find_v2_package(name):
    for variable in (f"EP_{name.upper()}_ROOT_DIR", f"{name.upper()}_DIR"):
        if variable in os.environ:
            return os.environ[variable]
    for distribution in importlib.metadata.distributions():
        if distribution.metadata["Name"].replace("_", "-").startswith(f"nvidia-{name}-"):
            return str(distribution.locate_file(f"nvidia/{name}"))
    raise AssertionError(f"Cannot find package: {name}")


def with_nvshmem(name, sources, nvshmem, host_library, includes=(), link=()):
    """setup.py at 0166029: relocatable device code, and the host library before the static one."""
    flags = {"cxx": ["-DDISABLE_NVSHMEM"], "nvcc": ["-DDISABLE_NVSHMEM"]}
    if nvshmem:
        flags = {
            "cxx": [],
            "nvcc": ["-rdc=true", "-w"],
            "nvcc_dlink": ["-dlink", f"-L{nvshmem}/lib", "-lnvshmem_device"],
        }
        link = [f"-l:{host_library}", "-l:libnvshmem_device.a", f"-Wl,-rpath,{nvshmem}/lib", *link]
    return CUDAExtension(
        name,
        sources,
        include_dirs=[str(HERE / "csrc"), *includes, *([f"{nvshmem}/include"] if nvshmem else [])],
        library_dirs=[f"{nvshmem}/lib"] if nvshmem else [],
        extra_compile_args=flags,
        extra_link_args=["-lcuda", *link],
    )


def v2():
    """setup.py of 2.1 names no folder for NCCL's library, and CCCL's by a fixed path."""
    nccl = find_v2_package("nccl")
    includes = [str(HERE / "third-party/fmt/include"), "/usr/local/cuda/include/cccl", f"{nccl}/include"]
    sources = ["csrc/python_api.cpp", "csrc/kernels/legacy/internode.cu"]
    link = ["-l:libnccl.so.2", f"-Wl,-rpath,{nccl}/lib"]
    return with_nvshmem("deep_ep._C", sources, find_v2_package("nvshmem"), "libnvshmem_host.so.3", includes, link)


def v2_5():
    """setup.py of release 2.5.0: C++20 whatever torch says, and no CUDA source."""
    nccl = find_v2_package("nccl")
    includes = [str(HERE / "third-party/deep_jit/include"), "/usr/local/cuda/include/cccl", f"{nccl}/include"]
    return CUDAExtension(
        "deep_ep._C",
        ["csrc/python_api.cpp"],
        include_dirs=includes,
        library_dirs=[f"{nccl}/lib"],
        extra_compile_args={"cxx": ["-std=c++20"]},
        extra_link_args=["-l:libnccl.so.2", f"-Wl,-rpath,{nccl}/lib"],
    )


def extensions():
    if GENERATION == "v2.5":
        return [v2_5()]
    before_hopper = int(os.environ.get("DISABLE_SM90_FEATURES", "0"))
    archs = os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "8.0" if before_hopper else "9.0")
    assert archs.strip() == "9.0" or int(os.environ.get("DISABLE_AGGRESSIVE_PTX_INSTRS", "1")), "only for arch 9.0"
    if GENERATION == "v2":
        assert not before_hopper, "V2 needs SM90"
        return [v2()]
    nvshmem, host_library = find_v1_nvshmem()
    assert not (before_hopper and nvshmem), "DISABLE_SM90_FEATURES excludes NVSHMEM"
    found = [with_nvshmem("deep_ep_cpp", ["csrc/deep_ep.cpp", "csrc/kernels/internode.cu"], nvshmem, host_library)]
    if GENERATION == "hybrid-ep":
        # setup.py before d1c05b4 links this NVTX library and no other. CUDA 12.8 lacks it.
        libraries = ["cuda", "nvtx3interop"]
        found.append(CUDAExtension("hybrid_ep_cpp", ["csrc/hybrid_ep/hybrid_ep.cpp"], libraries=libraries))
    return found


setup(
    name="deep_ep",
    version=version(),
    packages=["deep_ep"],
    install_requires=["pynvml"] if GENERATION == "hybrid-ep" else [],
    ext_modules=extensions(),
    cmdclass={"build_ext": NotedBuild},
)
