"""MSCCL++, for CUDA and ROCm."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._base.finding import Finding
from ....module_utils._facts.rdma import VENDOR_STACKS
from ....module_utils._facts.records import Facts, Python
from ....module_utils._observation.records import ModuleRequest
from ....module_utils._python.records import Dependencies
from ..._config.pins import os_packages, pins
from ..._config.settings import SettingError, words
from ..._config.versions import is_version, satisfies
from ..._model.component import Component
from ..._model.node import Scope, Target
from ..._model.proof import RankTest
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Artifact, Step
from ..._recipes.archs import build_archs, hardware_archs, number
from ..._recipes.builds import Requirements, artifact, build_wheel, cmake_options, cuda_env, require_build_platform
from ..._recipes.python_package import module_request, package_step, require_cuda_torch, wheel_package
from ..._recipes.sources import Source, chosen_source, git_source, pinned_git
from ..._recipes.toolchain import toolkit_major, toolkit_version
from .arguments import switched_off, users_arguments


class Mscclpp(Component):
    name = "mscclpp"
    names_sources = True
    install = "wheel"
    loads = ("rdma",)
    scope = Scope.ENVIRONMENT
    compiles = True
    switches_alone = True
    has_rank_tests = True

    def automatic(self, target: Target) -> bool:
        return target.has_cuda or bool(target.facts["toolkit"] and target.settings["gpufabric_python"])

    def needs(self, target: Target) -> list[str]:
        return ["python_env"]

    def applies(self, target: Target) -> None:
        if target.facts["platform"] not in ("cuda", "rocm") and not target.facts["toolkit"]:
            raise NotUsable("it needs GPUs, or a CUDA or ROCm toolkit")

    def imports(self, python: Python, installed: bool) -> ModuleRequest | None:
        if not (installed or self.name in python["packages"]):
            return None
        return module_request(self.name, installed, self.name, True, "mscclpp/_mscclpp*.so")

    def rank_tests(self, facts: Facts, python: Python, ranks: int) -> list[RankTest]:
        if self.name not in python["packages"]:
            raise NotUsable("the environment has no MSCCL++")
        if not 2 <= ranks <= 8:
            raise NotUsable(f"its test takes 2 to 8 ranks on a node, not {ranks}")
        program = "mscclpp/files/prove_mscclpp.py"
        return [RankTest(name=self.name, program=program, function="write", ranks=ranks, tried="nowhere", most_nodes=2)]

    def survey(self, targets: Sequence[Target]) -> Mapping[str, bool]:
        """Nodes that share an environment get one build, which each of them must be able to load."""
        lacking = {
            target.sharing.identity
            for target in targets
            if target.sharing
            and "gdrcopy" not in target.node.selected
            and not target.observation["kernel"]["gdrapi_header"]
        }
        return {one.node.name: one.sharing.identity not in lacking for one in targets if one.sharing}

    def plan(self, target: Target) -> Step:
        archs = _archs(target)
        specific = [f"{number(arch)}a" for arch in archs if number(arch) in pins(self.name)["archs_with_a_form"]]
        # Left alone, it links libgdrapi if its builder has that.
        step = _step(target, list(dict.fromkeys([*archs, *specific])), {"MSCCLPP_USE_GDRCOPY": _has_gdrcopy(target)})
        step.builds_after = ["gdrcopy"]
        return step

    def earlier_plans(self, target: Target) -> Iterator[Step]:
        yield _step(target, _archs(target), {})


def _step(target: Target, archs: list[str], options: Mapping[str, object]) -> Step:
    data, toolkit, settings = pins("mscclpp"), target.require_toolkit(), target.settings
    revision = settings["mscclpp_version"] or data["version"]
    source = chosen_source(target, "mscclpp") or git_source(target, "mscclpp", data["repo"], revision)
    if source.identity == data["version"]:
        _require_versions(target)
    downloads, platform = _downloads(target), f"{toolkit['kind']}{toolkit_major(target)}"
    built = _compiled(target, source, downloads, archs, platform, options)
    package = wheel_package(
        target,
        "mscclpp",
        built,
        distributions=["mscclpp"],
        modules=["mscclpp", "mscclpp._mscclpp", *(["mpi4py.MPI"] if _uses_distributions_mpi(target) else [])],
        libraries=["mscclpp/lib/libmscclpp.so", "mscclpp/_mscclpp*.so"],
        archs=(hardware_archs(target) or archs) if target.has_cuda else [],
        import_needs_gpu=not target.facts["gpus"],  # it asks CuPy for the device's arch
        dependencies=_dependencies(target, archs, platform),
        os_packages=_run_time_packages(target),
    )
    step = package_step(target, source.label, source, built, package)
    for download in downloads.values():
        step.commits = {**step.commits, **download.commits}
    if not target.facts["gpus"]:
        step.not_tested.append("import mscclpp: it needs a GPU")
    if settings["mscclpp_mpi"] and not _uses_distributions_mpi(target):
        step.not_tested.append("mpi4py: MPI is left to the node's vendor RDMA stack, and was not loaded")
    step.findings += _sglang_findings(target, source)
    return step


def _archs(target: Target) -> list[str]:
    require_build_platform(target)
    if not target.has_cuda:
        return _rocm_archs(target)
    if (torch := target.require_python()["torch"]) and torch["cuda"]:
        require_cuda_torch(target)
    return build_archs(target, None)  # torch compiles nothing here, so its list of archs sets no limit


def _has_gdrcopy(target: Target) -> bool:
    """What a container has is not known, so there it is left to the build."""
    own = "gdrcopy" in target.steps or target.observation["kernel"]["gdrapi_header"]
    return target.has_cuda and bool(target.facts.get("container") or target.surveyed.get("mscclpp", own))


def _uses_distributions_mpi(target: Target) -> bool:
    """A vendor stack has its own MPI, and the distribution's would bring a UCX that conflicts with the vendor's."""
    vendors = target.facts["rdma"]["stack"] in VENDOR_STACKS and not target.facts.get("container")
    return target.settings["mscclpp_mpi"] and not vendors


def _sglang_findings(target: Target, source: Source) -> Iterator[Finding]:
    data, packages = pins("mscclpp"), target.require_python()["packages"]
    sglang = packages["sglang"]["version"] if "sglang" in packages else ""
    if source.identity == data["version"] and is_version(sglang) and satisfies(sglang, data["sglang"]["versions"]):
        summary = f"SGLang {sglang} is released with another MSCCL++ than the pinned one"
        remedy = f"If you run SGLang with --enable-mscclpp, set mscclpp_version={data['sglang']['ref']}."
        yield Finding("mscclpp_not_sglangs", "info", summary, "the pinned one may lack its algorithms", remedy)


def _require_versions(target: Target) -> None:
    data, toolkit, python = pins("mscclpp"), target.require_toolkit(), target.require_python()["version"]
    toolkits = data["toolkits"][toolkit["kind"]]
    if not satisfies(python, data["python"]) or not satisfies(toolkit_version(toolkit), toolkits):
        reason = f"it needs Python {data['python']} and a toolkit {toolkits}, not {python} and {toolkit['version']}"
        raise NotUsable(reason, "Use newer ones, or set mscclpp_version to an older release.")


def _rocm_archs(target: Target) -> list[str]:
    toolkit, present = target.require_toolkit(), {gpu["arch"] for gpu in target.facts["gpus"] if gpu["arch"]}
    archs = sorted(set(words(target.settings["mscclpp_rocm_archs"] or [])) or present)
    if not archs:
        remedy = "Set mscclpp_rocm_archs, such as gfx942."
        raise Conflict("archs_unknown", "there is no GPU arch to build for", "", remedy)
    for arch in archs:
        if not re.fullmatch(r"gfx[0-9a-f]+", arch):
            raise SettingError(f"mscclpp_rocm_archs has {arch!r}: give archs such as gfx942 and gfx950")
        if toolkit["archs"] and arch not in toolkit["archs"]:
            summary = f"ROCm {toolkit['version']} cannot compile for arch {arch}"
            raise Conflict("arch_unsupported", summary, toolkit["home"], "Install a ROCm that can.")
    if missing := sorted(present - set(archs)):
        summary = f"code for {', '.join(archs)} does not run on this node's arch {missing[0]}"
        raise Conflict("arch_unsupported", summary, "", "Add it to mscclpp_rocm_archs, or unset that.")
    return archs


def _downloads(target: Target) -> dict[str, Source]:
    pinned, given = pins("mscclpp")["downloads"], target.settings["mscclpp_downloads"]
    for name, entry in given.items():
        if name not in pinned or not isinstance(entry, dict) or set(entry) - {"repo", "version"}:
            raise SettingError(f"mscclpp_downloads has {name!r}: give a repo, a version or both to {', '.join(pinned)}")
    entries = {name: {**pin, **given.get(name, {})} for name, pin in pinned.items()}
    anew = target.rebuilds("mscclpp")
    return {
        name: pinned_git(target, str(entry["repo"]), str(entry["version"]), anew) for name, entry in entries.items()
    }


def _compiled(
    target: Target,
    source: Source,
    downloads: dict[str, Source],
    archs: list[str],
    platform: str,
    options: Mapping[str, object],
) -> Artifact:
    options = {
        **options,
        # Without this it looks for a GPU, which a builder lacks, and overwrites the next two.
        "MSCCLPP_BYPASS_GPU_CHECK": True,
        "MSCCLPP_USE_CUDA": target.has_cuda,
        "MSCCLPP_USE_ROCM": not target.has_cuda,
        "MSCCLPP_GPU_ARCHS": ",".join(arch.removesuffix("+PTX").replace(".", "") for arch in archs),
        **{f"FETCHCONTENT_SOURCE_DIR_{name.upper()}": f"@WORK@/{name}" for name in downloads},
    }
    env = cuda_env(target) if target.has_cuda else _rocm_env(archs)
    # A job that has not loaded torch must find the toolkit's runtime too.
    env["LDFLAGS"] = f"-Wl,-rpath,@TOOLKIT@/{'lib64' if target.has_cuda else 'lib'}"
    env["SETUPTOOLS_SCM_PRETEND_VERSION"] = "@UNTAGGED_VERSION@"
    arguments = cmake_options(options)
    for argument in users_arguments(target):
        if build_type := re.fullmatch(r"-DCMAKE_BUILD_TYPE(?::\w+)?=(.*)", argument):
            env["SKBUILD_CMAKE_BUILD_TYPE"] = build_type[1]  # scikit-build-core drops it from CMAKE_ARGS
        else:
            arguments.append(argument)
    # With find, since a source need not have the file.
    keep_requirements = ["find", "python", "-maxdepth", "1", "-name", f"requirements_{platform}.txt"]
    keep_requirements += ["-exec", "cp", "{}", "@WORK@/output/requirements.txt", ";"]
    return artifact(
        target,
        "mscclpp",
        source,
        uses=["os", "toolkit", "python"],
        commands=[build_wheel(), keep_requirements],
        env={**env, "CMAKE_ARGS": shlex.join(arguments)},
        tools=pins("mscclpp")["build_tools"],
        extra_sources=downloads,
        requires=_requirements(target, source, arguments),
    )


def _requirements(target: Target, source: Source, arguments: list[str]) -> Requirements:
    """Releases before the pinned commit are C++17, and do without NVML."""
    data = pins("mscclpp")
    pinned, headers, libraries = source.identity == data["version"], ["Python.h", "numa.h"], ["numa"]
    if not switched_off("MSCCLPP_USE_IB", arguments):
        headers.append("infiniband/verbs.h")
        libraries.append("ibverbs")
    if target.has_cuda:
        headers += ["cuda_runtime.h", *(["nvml.h"] if pinned else [])]
        libraries += ["cuda", "cudart", *(["nvidia-ml"] if pinned else [])]
    return Requirements(data["cxx_standard"] if pinned else 17, target.has_cuda, headers=headers, libraries=libraries)


def _rocm_env(archs: list[str]) -> dict[str, str]:
    env = {"CXX": "@TOOLKIT@/bin/hipcc", "ROCM_PATH": "@TOOLKIT@", "CMAKE_PREFIX_PATH": "@TOOLKIT@"}
    return {**env, "HCC_AMDGPU_TARGET": ",".join(archs)}  # or hipcc asks the builder's own GPUs


def _dependencies(target: Target, archs: list[str], platform: str) -> Dependencies:
    extras = words(target.settings["mscclpp_extras"] or [])
    if not all(re.fullmatch(r"\w[\w.-]*", extra) for extra in extras):
        raise SettingError("mscclpp_extras must name extras, such as benchmark and test")
    home = target.require_toolkit()["home"]
    cupy_from_source = {"CUPY_INSTALL_USE_HIP": "1", "ROCM_HOME": home, "HCC_AMDGPU_TARGET": ",".join(archs)}
    return {
        "platform": platform,
        "extras": sorted(set(extras)),
        "also": ["mpi4py"] if target.settings["mscclpp_mpi"] else [],
        "env": {} if target.has_cuda else cupy_from_source,
    }


def _run_time_packages(target: Target) -> list[str]:
    """It compiles kernels while it runs, and some of its dependencies have no wheels."""
    if not target.settings["gpufabric_manage_system"]:
        return []
    mpi = ["mpi"] if _uses_distributions_mpi(target) else []
    # Not by whether the headers are there, which installing them would change.
    headers = (
        ["python_headers"] if target.require_python()["version"] == target.observation["base_python"]["version"] else []
    )
    return os_packages("c_compiler", "verbs_library", "numa_library", *mpi, *headers)
