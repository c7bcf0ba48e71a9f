"""GDRCopy: all four packages on a host, and only the library in a container."""

from __future__ import annotations

from typing import Any

from ....module_utils._base.finding import Finding
from ....module_utils._components.gdrcopy import dkms
from ....module_utils._components.gdrcopy import packages as gdrcopy
from ....module_utils._components.gdrcopy.observe import GDRCOPY_PACKAGES, gdrcopy_marker
from ....module_utils._kernel.modules import SIGNING_REMEDY
from ....module_utils._kernel.nvidia_source import choose
from ....module_utils._runtime.changes import unit_evidence
from ..._config.pins import pins
from ..._config.settings import SettingError, checksum
from ..._config.versions import is_version, satisfies
from ..._model.component import Artifact, Component, Conflict, Node, NotUsable, Step
from ..._recipes.builds import artifact
from ..._recipes.in_use import in_use
from ..._recipes.sources import Source, archive_source, chosen_source, git_source

# GDRCopy's patch releases have no Debian revision, and dpkg-source refuses that for the format 3.0 (quilt). Its
# forerunner 2.0 takes any version. The source packages are never used, and the binary ones come out the same.
ALLOW_NO_REVISION = [
    "find",
    ".",
    "-path",
    "./packages/*/source/format",
    "-exec",
    "sed",
    "-i",
    "/quilt/c 2.0",
    "{}",
    "+",
]


class GdrCopy(Component):
    name = "gdrcopy"
    changes_system = True
    compiles = True

    def applies(self, node: Node) -> None:
        node.require_cuda()
        node.require_supported_os()
        kernel = node.seen["kernel"]
        theirs = node.seen["components"]["gdrcopy"]["packages"] or (
            "gdrdrv" in kernel["loaded"] and not node.in_container
        )
        if theirs and not node.seen["components"]["gdrcopy"]["is_ours"] and not node.settings["gdrcopy_replace"]:
            raise NotUsable("the node has a GDRCopy that gpufabric did not install", "Set gdrcopy_replace=true.")

    def plan(self, node: Node) -> Step:
        version = (node.settings["gdrcopy_version"] or pins(self.name)["version"]).lstrip("vV")
        if not is_version(version):
            raise SettingError(f"gdrcopy_version must be a version such as 2.5.2, not {version!r}")
        with_module = not node.in_container and bool(node.facts["gpus"])
        _require_new_enough(node, version, with_module)
        with_tests = with_module and bool(node.settings["gdrcopy_debs"] or node.facts["toolkit"])
        # The meta package needs the tests.
        packages = list(GDRCOPY_PACKAGES[: 4 if with_tests else 2] if with_module else ["libgdrapi"])
        built, commits = _artifact(node, version, with_module, with_tests)
        evidence = {"packages": packages, "texts": {str(gdrcopy_marker(node.prefix)): f"{built.name}\n"}}
        step = Step(version, {"artifact": built.name, "packages": packages}, evidence, {"reinstall": built.fresh})
        step.artifact, step.commits = built, commits
        if with_module:
            _plan_module(node, step)
        elif node.facts["gpus"] and not node.seen["kernel"]["gdrdrv_device"] and in_use(node, self.name):
            summary = "GDRCopy's library is installed; the host must provide its module"
            remedy = "Run the role gdrcopy on the host, and start the container with --device /dev/gdrdrv."
            step.findings.append(Finding("gdrcopy_needs_host", "info", summary, "/dev/gdrdrv is missing", remedy))
        if not with_tests:
            step.not_tested.append(f"gdrcopy_sanity: {'there is no toolkit' if with_module else 'library only'}")
        return step


def _require_new_enough(node: Node, version: str, with_module: bool) -> None:
    data = pins("gdrcopy")
    floors = {"gpufabric": data["oldest"]}
    for kernel, oldest in data["oldest_for_kernel"].items() if with_module else ():
        if satisfies(node.kernel_version, f">={kernel}"):
            floors[f"kernel {node.kernel_version}"] = oldest
    for what, oldest in reversed(floors.items()):
        if not satisfies(version, f">={oldest}"):
            summary = f"GDRCopy {version} is too old for {what}"
            raise Conflict("gdrcopy_too_old", summary, "", f"Set gdrcopy_version to {oldest} or later.")


def _plan_module(node: Node, step: Step) -> None:
    kernel, driver = node.seen["kernel"], node.facts["driver"] or {"version": None, "flavor": None}
    if not choose(kernel["nvidia_sources"], driver["version"], driver["flavor"]):
        found = ", ".join(f"{tree['path']} ({tree['flavor']})" for tree in kernel["nvidia_sources"]) or "none"
        raise Conflict(
            "nvidia_sources_missing",
            f"the kernel sources of the loaded driver ({driver['version']}, {driver['flavor']}) are missing",
            f"under /usr/src: {found}",
            "Install that driver's source or DKMS package; gpufabric does not touch driver packages.",
        )
    if kernel["unenrolled_key"] and in_use(node, "gdrcopy"):
        summary = "the kernel may refuse gdrdrv"
        step.findings.append(Finding("secure_boot_key", "warning", summary, kernel["unenrolled_key"], SIGNING_REMEDY))
    step.evidence.update(unit_evidence(gdrcopy.UNIT), gdrdrv=True, dkms=["gdrdrv"])
    step.evidence["files"] += [
        dkms.OVERRIDE,
        *(f"{node.prefix}/libexec/{n}" for n in (dkms.FINDER, gdrcopy.NODE_SCRIPT)),
    ]


def _artifact(node: Node, version: str, with_module: bool, with_tests: bool) -> tuple[Artifact, dict[str, str]]:
    if prebuilt := [_deb(deb) for deb in node.settings["gdrcopy_debs"]]:
        others = {str(index): deb for index, deb in enumerate(prebuilt[1:])}
        return artifact(node, "gdrcopy", prebuilt[0], uses=[], extra_sources=others), {}
    data = pins("gdrcopy")
    pinned = None if node.settings["gdrcopy_repo"] else data["commits"].get(version)
    source = chosen_source(node, "gdrcopy") or git_source(node, "gdrcopy", data["repo"], pinned or f"v{version}")
    flags = [*([] if with_tests else ["-t"]), *([] if with_module else ["-k"])]
    built = artifact(
        node,
        "gdrcopy",
        source,
        uses=["os", *(["toolkit"] if with_tests else [])],
        # The script leaves the packages in its caller's folder.
        commands=[["env", "--chdir=@WORK@/output", "bash", "@WORK@/source/packages/build-deb-packages.sh", *flags]],
        env={"CUDA": "@TOOLKIT@"} if with_tests else {},
        packages=[name for name in data["build_packages"] if with_module or name != "dkms"],
        disk_mb=500,
    )
    if node.target_os["version"] not in data["builds_without_revision"].get(node.target_os["id"], ()):
        # Outside the key, so that a node keeps what it has built.
        built.recipe["commands"] = [ALLOW_NO_REVISION, *built.recipe["commands"]]
    return built, source.commits


def _deb(deb: dict[str, Any]) -> Source:
    return archive_source(deb["url"], checksum("gdrcopy_debs", deb["checksum"]) or "")
