"""pplx-kernels."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._facts.records import Python
from ....module_utils._observation.records import ModuleRequest
from ..._config.pins import pins
from ..._config.versions import satisfies
from ..._model.component import Component
from ..._model.node import Scope, Target
from ..._model.refusals import Conflict
from ..._model.step import Step
from ..._recipes.archs import hardware_archs, number
from ..._recipes.builds import Requirements, artifact, build_wheel, cuda_env, require_build_platform
from ..._recipes.compilers import torch_cxx_standard
from ..._recipes.python_package import (
    compile_archs,
    module_request,
    package_step,
    require_archs,
    require_cuda_torch,
    require_torchs_nvshmem,
    wheel_package,
)
from ..._recipes.sources import Source, chosen_source, git_source

# Its CMake file sets the standard beyond the reach of any option. Unlike an edit, this lets a mended source pass.
_USE_CXX20 = ["sed", "--in-place", "s/CMAKE_CXX_STANDARD 17/CMAKE_CXX_STANDARD 20/", "csrc/CMakeLists.txt"]


class Pplx(Component):
    name = "pplx"
    names_sources = True
    install = "wheel"
    loads = ("rdma",)
    scope = Scope.ENVIRONMENT
    compiles = True
    switches_alone = True

    def automatic(self, target: Target) -> bool:
        return target.configures(self.name)

    def needs(self, target: Target) -> list[str]:
        return ["python_env", "nvshmem"]

    def applies(self, target: Target) -> None:
        target.require_cuda()
        require_archs(target, pins(self.name)["archs"])

    def imports(self, python: Python, installed: bool) -> ModuleRequest | None:
        return module_request(self.name, installed, "pplx_kernels", needs_gpu=False) if installed else None

    def plan(self, target: Target) -> Step:
        data, source = pins(self.name), _source(target)
        nvshmem = target.steps["nvshmem"].version
        if source.identity == data["version"] and not satisfies(nvshmem, data["nvshmem"]):
            summary = f"its pinned commit links libnvshmem.a, which NVSHMEM {nvshmem} does not have"
            remedy = (
                f"Use a torch that brings NVSHMEM {data['nvshmem']}, or install nvshmem4py in the environment"
                " and set pplx_version to a commit that uses it."
            )
            raise Conflict("nvshmem_without_static_library", summary, "", remedy)
        standard = torch_cxx_standard(target)
        # With NVSHMEM linked into it, it is pplx's library that must find NVSHMEM's plugins.
        return _step(target, source, standard, {"LDFLAGS": "-Wl,-rpath,@NVSHMEM@/lib"})

    def earlier_plans(self, target: Target) -> Iterator[Step]:
        yield _step(target, _source(target), standard=17, env={})


def _source(target: Target) -> Source:
    """Once the node is known to have what any version needs."""
    data, python = pins("pplx"), target.require_python()
    require_build_platform(target)
    require_cuda_torch(target)
    if not satisfies(python["version"], data["python"]):
        summary = f"it needs Python {data['python']}, and the environment has {python['version']}"
        raise Conflict("python_too_old", summary, python["executable"], "Set gpufabric_python to a newer one.")
    if target.steps["nvshmem"].parameters["origin"] in ("torch", "wheel"):
        remedy = "Set nvshmem_from to archive or source."
        raise Conflict("nvshmem_without_cmake", "it needs CMake files, which NVSHMEM's wheels lack", "", remedy)
    require_torchs_nvshmem(target)
    revision = target.settings["pplx_version"] or data["version"]
    return chosen_source(target, "pplx") or git_source(target, "pplx", data["repo"], revision)


def _step(target: Target, source: Source, standard: int, env: dict[str, str]) -> Step:
    archs = compile_archs(target, pins("pplx")["archs"])
    # Its kernels use instructions that only the `a` targets have.
    arch_list = ";".join(f"{number(arch)}a+PTX" for arch in archs)
    headers = ["Python.h", "cuda_runtime.h", "infiniband/mlx5dv.h"]  # the last through NVSHMEM's own
    built = artifact(
        target,
        "pplx",
        source,
        uses=["os", "toolkit", "python", "nvshmem"],
        commands=[*([_USE_CXX20] if standard == 20 else []), build_wheel()],
        env={**cuda_env(target), **env, "TORCH_CUDA_ARCH_LIST": arch_list, "CMAKE_PREFIX_PATH": "@NVSHMEM@"},
        tools=["cmake", "ninja", "pip", "setuptools", "wheel"],
        keep_checkout=target.settings["pplx_editable"],
        requires=Requirements(standard, nvcc=True, torch=True, headers=headers, libraries=["cuda", "cudart"]),
    )
    package = wheel_package(
        target,
        "pplx",
        built,
        distributions=["pplx-kernels"],
        modules=["pplx_kernels"],
        libraries=["pplx_kernels/libpplx_kernels.so"],  # its import only logs that this did not load
        archs=hardware_archs(target) or archs,
        nvshmem=target.steps["nvshmem"].version,
    )
    package["proof"]["static_nvshmem"] = True  # it may be, and it cannot be built without one
    return package_step(target, source.label, source, built, package)
