"""MSCCL++, for CUDA and ROCm."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from ....module_utils._base.finding import Finding
from ..._config.pins import pins
from ..._config.settings import SettingError, words
from ..._config.versions import is_version, major, satisfies
from ..._model.component import Artifact, Component, Conflict, Node, NotUsable, Step
from ..._recipes.archs import build_archs, hardware_archs, number
from ..._recipes.builds import Requirements, artifact, build_wheel, cmake_options, cuda_env, require_toolkit
from ..._recipes.python_package import package_step, require_cuda_torch
from ..._recipes.sources import Source, chosen_source, git_source, pinned_git
from ..rdma.component import VENDOR_STACKS
from .arguments import switched_off, users_arguments


class Mscclpp(Component):
    name = "mscclpp"
    python_level = True
    compiles = True

    def automatic(self, node: Node) -> bool:
        return node.has_cuda or bool(node.facts["toolkit"] and node.settings["gpufabric_python"])

    def needs(self, node: Node) -> list[str]:
        return ["python_env"]

    def applies(self, node: Node) -> None:
        if node.facts["platform"] not in ("cuda", "rocm") and not node.facts["toolkit"]:
            raise NotUsable("it needs GPUs, or a CUDA or ROCm toolkit")

    def survey(self, nodes: Sequence[Node]) -> None:
        """Nodes that share an environment get one build, which each of them must be able to load."""
        lacking = {
            node.sharing.identity
            for node in nodes
            if node.sharing and "gdrcopy" not in node.selected and not node.seen["kernel"]["gdrapi_header"]
        }
        for node in nodes:
            if node.sharing:
                node.surveyed[self.name] = node.sharing.identity not in lacking

    def plan(self, node: Node) -> Step:
        archs = _archs(node)
        specific = [f"{number(arch)}a" for arch in archs if number(arch) in pins(self.name)["archs_with_a_form"]]
        # Left alone, it links libgdrapi if its builder has that.
        return _step(node, list(dict.fromkeys([*archs, *specific])), {"MSCCLPP_USE_GDRCOPY": _has_gdrcopy(node)})

    def earlier_plans(self, node: Node) -> Iterator[Step]:
        yield _step(node, _archs(node), {})


def _step(node: Node, archs: list[str], options: dict[str, Any]) -> Step:
    data, toolkit, settings = pins("mscclpp"), node.facts["toolkit"], node.settings
    revision = settings["mscclpp_version"] or data["version"]
    source = chosen_source(node, "mscclpp") or git_source(node, "mscclpp", data["repo"], revision)
    if source.identity == data["version"]:
        _require_versions(node)
    downloads, platform = _downloads(node), f"{toolkit['kind']}{major(toolkit['version'])}"
    step = package_step(
        node,
        "mscclpp",
        source.label,
        source,
        _compiled(node, source, downloads, archs, platform, options),
        distributions=["mscclpp"],
        modules=["mscclpp", "mscclpp._mscclpp", *(["mpi4py.MPI"] if _uses_distributions_mpi(node) else [])],
        libraries=["mscclpp/lib/libmscclpp.so", "mscclpp/_mscclpp*.so"],
        archs=(hardware_archs(node) or archs) if node.has_cuda else [],
        import_needs_gpu=not node.facts["gpus"],  # it asks CuPy for the device's arch
        dependencies=_dependencies(node, archs, platform),
        os_packages=_run_time_packages(node),
    )
    for download in downloads.values():
        step.commits = {**step.commits, **download.commits}
    if not node.facts["gpus"]:
        step.not_tested.append("import mscclpp: it needs a GPU")
    if settings["mscclpp_mpi"] and not _uses_distributions_mpi(node):
        step.not_tested.append("mpi4py: MPI is left to the node's vendor RDMA stack, and was not loaded")
    step.findings += _sglang_findings(node, source)
    return step


def _archs(node: Node) -> list[str]:
    require_toolkit(node)
    if not node.has_cuda:
        return _rocm_archs(node)
    if (node.target_python["torch"] or {}).get("cuda"):
        require_cuda_torch(node)
    return build_archs(node, {"archs": None})  # torch compiles nothing here, so its list of archs sets no limit


def _has_gdrcopy(node: Node) -> bool:
    """What a container has is not known, so there it is left to the build."""
    own = "gdrcopy" in node.steps or node.seen["kernel"]["gdrapi_header"]
    return node.has_cuda and bool(node.facts.get("container") or node.surveyed.get("mscclpp", own))


def _uses_distributions_mpi(node: Node) -> bool:
    """A vendor stack has its own MPI, and the distribution's would bring a UCX that conflicts with the vendor's."""
    vendors = node.facts["rdma"]["stack"] in VENDOR_STACKS and not node.facts.get("container")
    return node.settings["mscclpp_mpi"] and not vendors


def _sglang_findings(node: Node, source: Source) -> Iterator[Finding]:
    data, sglang = pins("mscclpp"), node.target_python["packages"].get("sglang", {}).get("version", "")
    if source.identity == data["version"] and is_version(sglang) and satisfies(sglang, data["sglang"]["versions"]):
        summary = f"SGLang {sglang} is released with another MSCCL++ than the pinned one"
        remedy = f"If you run SGLang with --enable-mscclpp, set mscclpp_version={data['sglang']['ref']}."
        yield Finding("mscclpp_not_sglangs", "info", summary, "the pinned one may lack its algorithms", remedy)


def _require_versions(node: Node) -> None:
    data, toolkit, python = pins("mscclpp"), node.facts["toolkit"], node.target_python["version"]
    toolkits = data["toolkits"][toolkit["kind"]]
    if not satisfies(python, data["python"]) or not satisfies(toolkit["version"], toolkits):
        reason = f"it needs Python {data['python']} and a toolkit {toolkits}, not {python} and {toolkit['version']}"
        raise NotUsable(reason, "Use newer ones, or set mscclpp_version to an older release.")


def _rocm_archs(node: Node) -> list[str]:
    toolkit, present = node.facts["toolkit"], {gpu["arch"] for gpu in node.facts["gpus"] if gpu["arch"]}
    archs = sorted(set(words(node.settings["mscclpp_rocm_archs"] or [])) or present)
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


def _downloads(node: Node) -> dict[str, Source]:
    pinned, given = pins("mscclpp")["downloads"], node.settings["mscclpp_downloads"]
    for name, entry in given.items():
        if name not in pinned or not isinstance(entry, dict) or set(entry) - {"repo", "version"}:
            raise SettingError(f"mscclpp_downloads has {name!r}: give a repo, a version or both to {', '.join(pinned)}")
    entries = {name: {**pin, **given.get(name, {})} for name, pin in pinned.items()}
    anew = node.rebuilds("mscclpp")
    return {name: pinned_git(node, str(entry["repo"]), str(entry["version"]), anew) for name, entry in entries.items()}


def _compiled(
    node: Node, source: Source, downloads: dict[str, Source], archs: list[str], platform: str, options: dict[str, Any]
) -> Artifact:
    options = {
        **options,
        # Without this it looks for a GPU, which a builder lacks, and overwrites the next two.
        "MSCCLPP_BYPASS_GPU_CHECK": True,
        "MSCCLPP_USE_CUDA": node.has_cuda,
        "MSCCLPP_USE_ROCM": not node.has_cuda,
        "MSCCLPP_GPU_ARCHS": ",".join(arch.removesuffix("+PTX").replace(".", "") for arch in archs),
        **{f"FETCHCONTENT_SOURCE_DIR_{name.upper()}": f"@WORK@/{name}" for name in downloads},
    }
    env = cuda_env(node) if node.has_cuda else _rocm_env(archs)
    # A job that has not loaded torch must find the toolkit's runtime too.
    env["LDFLAGS"] = f"-Wl,-rpath,@TOOLKIT@/{'lib64' if node.has_cuda else 'lib'}"
    env["SETUPTOOLS_SCM_PRETEND_VERSION"] = "@UNTAGGED_VERSION@"
    arguments = cmake_options(options)
    for argument in users_arguments(node):
        if build_type := re.fullmatch(r"-DCMAKE_BUILD_TYPE(?::\w+)?=(.*)", argument):
            env["SKBUILD_CMAKE_BUILD_TYPE"] = build_type[1]  # scikit-build-core drops it from CMAKE_ARGS
        else:
            arguments.append(argument)
    # With find, since a source need not have the file.
    keep_requirements = ["find", "python", "-maxdepth", "1", "-name", f"requirements_{platform}.txt"]
    keep_requirements += ["-exec", "cp", "{}", "@WORK@/output/requirements.txt", ";"]
    return artifact(
        node,
        "mscclpp",
        source,
        uses=["os", "toolkit", "python"],
        commands=[build_wheel(), keep_requirements],
        env={**env, "CMAKE_ARGS": shlex.join(arguments)},
        tools=pins("mscclpp")["build_tools"],
        extra_sources=downloads,
        requires=_requirements(node, source, arguments),
    )


def _requirements(node: Node, source: Source, arguments: list[str]) -> Requirements:
    """Releases before the pinned commit are C++17, and do without NVML."""
    data = pins("mscclpp")
    pinned, headers, libraries = source.identity == data["version"], ["Python.h", "numa.h"], ["numa"]
    if not switched_off("MSCCLPP_USE_IB", arguments):
        headers.append("infiniband/verbs.h")
        libraries.append("ibverbs")
    if node.has_cuda:
        headers += ["cuda_runtime.h", *(["nvml.h"] if pinned else [])]
        libraries += ["cuda", "cudart", *(["nvidia-ml"] if pinned else [])]
    return Requirements(data["cxx_standard"] if pinned else 17, node.has_cuda, headers=headers, libraries=libraries)


def _rocm_env(archs: list[str]) -> dict[str, str]:
    env = {"CXX": "@TOOLKIT@/bin/hipcc", "ROCM_PATH": "@TOOLKIT@", "CMAKE_PREFIX_PATH": "@TOOLKIT@"}
    return {**env, "HCC_AMDGPU_TARGET": ",".join(archs)}  # or hipcc asks the builder's own GPUs


def _dependencies(node: Node, archs: list[str], platform: str) -> dict[str, Any]:
    extras = words(node.settings["mscclpp_extras"] or [])
    if not all(re.fullmatch(r"\w[\w.-]*", extra) for extra in extras):
        raise SettingError("mscclpp_extras must name extras, such as benchmark and test")
    home = node.facts["toolkit"]["home"]
    cupy_from_source = {"CUPY_INSTALL_USE_HIP": "1", "ROCM_HOME": home, "HCC_AMDGPU_TARGET": ",".join(archs)}
    return {
        "platform": platform,
        "extras": sorted(set(extras)),
        "also": ["mpi4py"] if node.settings["mscclpp_mpi"] else [],
        "env": {} if node.has_cuda else cupy_from_source,
    }


def _run_time_packages(node: Node) -> list[str]:
    """It compiles kernels while it runs, and some of its dependencies have no wheels."""
    if not node.settings["gpufabric_manage_system"]:
        return []
    mpi = ["openmpi-bin"] if _uses_distributions_mpi(node) else []
    # Not by whether the headers are there, which installing them would change.
    headers = ["python3-dev"] if node.target_python["version"] == node.seen["base_python"]["version"] else []
    return ["build-essential", "libibverbs1", "libnuma1", *mpi, *headers]
