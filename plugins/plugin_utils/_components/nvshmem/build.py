"""NVSHMEM from source."""

from __future__ import annotations

from ansible.module_utils.parsing.convert_bool import boolean

from ..._config.pins import pins
from ..._config.settings import SettingError
from ..._model.node import Target
from ..._model.step import Artifact
from ..._recipes.archs import build_archs
from ..._recipes.builds import Requirements, artifact, cmake_options, cuda_env, require_build_platform
from ..._recipes.sources import Source, archive_source, chosen_source, git_source


def source_of(target: Target, version: str) -> Source:
    data, revision = pins("nvshmem"), target.settings["nvshmem_ref"]
    if chosen := chosen_source(target, "nvshmem"):
        return chosen
    if revision:
        return git_source(target, "nvshmem", data["repo"], revision)
    if target.settings["nvshmem_repo"] or version not in data["source_archives"]:
        raise SettingError(f"set nvshmem_ref to the tag or commit of NVSHMEM {version}, such as v3.5.19-1")
    name, sha256 = data["source_archives"][version]
    return archive_source(f"{data['sources']}/{version}/source/{name}", sha256)


def _options(target: Target) -> dict[str, object]:
    data = pins("nvshmem")
    return {
        **data["options"],
        **data["profiles"][target.settings["nvshmem_profile"]],
        **target.settings["nvshmem_options"],
    }


def uses_gdrcopy(target: Target) -> bool:
    options = _options(target)
    return boolean(options["NVSHMEM_USE_GDRCOPY"], strict=False) and options["GDRCOPY_HOME"] == "/usr"


def built_nvshmem(target: Target, source: Source) -> Artifact:
    require_build_platform(target)
    archs = (arch.removesuffix("+PTX").replace(".", "") for arch in build_archs(target, None, for_environment=False))
    options = {
        "CMAKE_CUDA_ARCHITECTURES": ";".join(archs),
        "CMAKE_CUDA_COMPILER": "@TOOLKIT@/bin/nvcc",
        "CUDA_HOME": "@TOOLKIT@",
        # Which of the two counts depends on the version.
        "CMAKE_INSTALL_PREFIX": "@WORK@/output",
        "NVSHMEM_PREFIX": "@WORK@/output",
        **_options(target),
    }
    return artifact(
        target,
        "nvshmem",
        source,
        uses=["os", "toolkit"],
        commands=[
            ["cmake", "-G", "Ninja", "-S", ".", "-B", "@WORK@/build", *cmake_options(options)],
            ["cmake", "--build", "@WORK@/build", "--target", "install"],
        ],
        env=cuda_env(target),
        tools=["cmake", "ninja"],
        disk_mb=10000,
        requires=_requirements(target),
    )


def _requirements(target: Target) -> Requirements:
    """What the options send it to look for elsewhere is left to its own CMake."""
    options = _options(target)
    headers = ["cuda_runtime.h", "nvml.h", "infiniband/verbs.h", "infiniband/mlx5dv.h"]
    if boolean(options.get("NVSHMEM_NVTX", True), strict=False):
        headers.append("nvtx3/nvToolsExt.h")
    if uses_gdrcopy(target):
        headers.append("gdrapi.h")
    if boolean(options.get("NVSHMEM_LIBFABRIC_SUPPORT"), strict=False) and options.get("LIBFABRIC_HOME") == "/usr":
        headers.append("rdma/fabric.h")
    return Requirements(nvcc=True, headers=headers, libraries=["cuda", "mlx5"])
