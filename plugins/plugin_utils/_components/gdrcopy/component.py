"""GDRCopy: all four packages on a host, and only the library in a container."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from ....module_utils._base.finding import Finding
from ....module_utils._components.gdrcopy import places
from ....module_utils._components.gdrcopy.observe import GDRCOPY_PACKAGES, Observed, gdrcopy_marker
from ....module_utils._kernel.modules import SIGNING_REMEDY
from ....module_utils._kernel.nvidia_source import choose
from ....module_utils._receipts.records import Evidence
from ....module_utils._receipts.units import unit_evidence
from ..._config.pins import os_packages, pins
from ..._config.settings import SettingError, checksum
from ..._config.versions import is_version, satisfies
from ..._model.component import Component
from ..._model.node import Target
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Artifact, Download, Step
from ..._recipes.builds import artifact
from ..._recipes.downloads import os_package_downloads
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
    names_sources = True
    install = "packages"
    observes = Observed
    changes_system = True
    compiles = True

    def applies(self, target: Target) -> None:
        target.require_cuda()
        target.require_supported_os()
        kernel = target.observation["kernel"]
        theirs = target.observed("gdrcopy", Observed)["packages"] or (
            "gdrdrv" in kernel["loaded"] and not target.node_is_container
        )
        if theirs and not target.observed("gdrcopy", Observed)["is_ours"] and not target.settings["gdrcopy_replace"]:
            raise NotUsable("the node has a GDRCopy that gpufabric did not install", "Set gdrcopy_replace=true.")

    def plan(self, target: Target) -> Step:
        version = (target.settings["gdrcopy_version"] or pins(self.name)["version"]).lstrip("vV")
        if not is_version(version):
            raise SettingError(f"gdrcopy_version must be a version such as 2.5.2, not {version!r}")
        with_module = not target.node_is_container and bool(target.facts["gpus"])
        _require_new_enough(target, version, with_module)
        with_tests = with_module and bool(target.settings["gdrcopy_debs"] or target.facts["toolkit"])
        # The meta package needs the tests.
        packages = list(GDRCOPY_PACKAGES[: 4 if with_tests else 2] if with_module else ["libgdrapi"])
        built, commits = _artifact(target, version, with_module, with_tests)
        evidence: Evidence = {"packages": packages, "texts": {str(gdrcopy_marker(target.prefix)): f"{built.name}\n"}}
        step = Step(version, {"artifact": built.name, "packages": packages}, evidence, {"reinstall": built.fresh})
        step.artifact, step.commits = built, commits
        if with_module:
            _plan_module(target, step)
        elif target.facts["gpus"] and not target.observation["kernel"]["gdrdrv_device"] and target.uses(self.name):
            summary = "GDRCopy's library is installed; the host must provide its module"
            remedy = "Run the role gdrcopy on the host, and start the container with --device /dev/gdrdrv."
            step.findings.append(Finding("gdrcopy_needs_host", "info", summary, "/dev/gdrdrv is missing", remedy))
        if not with_tests:
            step.not_tested.append(f"gdrcopy_sanity: {'there is no toolkit' if with_module else 'library only'}")
        return step


def _require_new_enough(target: Target, version: str, with_module: bool) -> None:
    data = pins("gdrcopy")
    floors = {"gpufabric": data["oldest"]}
    for kernel, oldest in data["oldest_for_kernel"].items() if with_module else ():
        if satisfies(target.kernel_version, f">={kernel}"):
            floors[f"kernel {target.kernel_version}"] = oldest
    for what, oldest in reversed(floors.items()):
        if not satisfies(version, f">={oldest}"):
            summary = f"GDRCopy {version} is too old for {what}"
            raise Conflict("gdrcopy_too_old", summary, "", f"Set gdrcopy_version to {oldest} or later.")


def _plan_module(target: Target, step: Step) -> None:
    kernel, driver = target.observation["kernel"], target.facts["driver"]
    version, flavor = (driver["version"], driver["flavor"]) if driver else (None, None)
    if not choose(kernel["nvidia_sources"], version, flavor):
        found = ", ".join(f"{tree['path']} ({tree['flavor']})" for tree in kernel["nvidia_sources"]) or "none"
        raise Conflict(
            "nvidia_sources_missing",
            f"the kernel sources of the loaded driver ({version}, {flavor}) are missing",
            f"under /usr/src: {found}",
            "Install that driver's source or DKMS package; gpufabric does not touch driver packages.",
        )
    if kernel["unenrolled_key"] and target.uses("gdrcopy"):
        summary = "the kernel may refuse gdrdrv"
        step.findings.append(Finding("secure_boot_key", "warning", summary, kernel["unenrolled_key"], SIGNING_REMEDY))
    step.evidence = {**step.evidence, **unit_evidence(places.UNIT), "gdrdrv": True, "dkms": ["gdrdrv"]}
    step.downloads = partial(_module_downloads, target)
    release = target.facts["os"]["kernel"]
    step.effects.packages = dict.fromkeys(os_packages("c_compiler", "dkms"), "")
    step.effects.packages[os_packages("kernel_headers", version=release)[0]] = f"/lib/modules/{release}/build/Makefile"
    step.effects.actions.append("install GDRCopy's packages from the build, and compile gdrdrv with DKMS")
    step.evidence["files"] += [
        places.DKMS_OVERRIDE,
        *(f"{target.prefix}/libexec/{n}" for n in (places.SOURCE_FINDER, places.NODE_SCRIPT)),
    ]


def _module_downloads(target: Target) -> Iterator[Download]:
    kernel = target.facts["os"]["kernel"]
    yield from os_package_downloads(target, os_packages("c_compiler", "dkms"))
    headers = os_packages("kernel_headers", version=kernel)
    yield from os_package_downloads(target, headers, [f"/lib/modules/{kernel}/build/Makefile"])


def _artifact(target: Target, version: str, with_module: bool, with_tests: bool) -> tuple[Artifact, dict[str, str]]:
    if prebuilt := [_deb(deb) for deb in target.settings["gdrcopy_debs"]]:
        others = {str(index): deb for index, deb in enumerate(prebuilt[1:])}
        return artifact(target, "gdrcopy", prebuilt[0], uses=[], extra_sources=others), {}
    data = pins("gdrcopy")
    pinned = None if target.settings["gdrcopy_repo"] else data["commits"].get(version)
    source = chosen_source(target, "gdrcopy") or git_source(target, "gdrcopy", data["repo"], pinned or f"v{version}")
    flags = [*([] if with_tests else ["-t"]), *([] if with_module else ["-k"])]
    built = artifact(
        target,
        "gdrcopy",
        source,
        uses=["os", *(["toolkit"] if with_tests else [])],
        # The script leaves the packages in its caller's folder.
        commands=[["env", "--chdir=@WORK@/output", "bash", "@WORK@/source/packages/build-deb-packages.sh", *flags]],
        env={"CUDA": "@TOOLKIT@"} if with_tests else {},
        packages=os_packages("deb_packaging", *(["dkms"] if with_module else [])),
        disk_mb=500,
    )
    if target.os["version"] not in data["builds_without_revision"].get(target.os["id"], ()):
        # Outside the key, so that a node keeps what it has built.
        built.recipe["commands"] = [ALLOW_NO_REVISION, *built.recipe["commands"]]
    return built, source.commits


def _deb(deb: Mapping[str, str]) -> Source:
    return archive_source(deb["url"], checksum("gdrcopy_debs", deb["checksum"]) or "")
