"""Which AITER a node is to have: its archs, and the revision from a setting or from SGLang's Dockerfile."""

from __future__ import annotations

import re
from collections.abc import Collection

from ....module_utils._base.finding import Finding
from ....module_utils._components.aiter.state import AiterState, Dockerfile
from ..._config.pins import pins
from ..._config.settings import words
from ..._model.node import Target
from ..._model.refusals import Conflict
from ..._recipes.sources import Source, chosen_source, git_source
from ..._recipes.trust import require_trusted


def wanted_archs(target: Target) -> list[str]:
    present = {gpu["arch"] or "unknown" for gpu in target.facts["gpus"]}
    archs, known = sorted(present or set(words(target.settings["aiter_archs"] or []))), pins("aiter")["archs"]
    if not archs:
        raise Conflict("archs_unknown", "there is no GPU arch to build for", "", "Set aiter_archs, such as gfx942.")
    if unknown := [arch for arch in archs if arch not in known]:
        summary, remedy = f"AITER has no kernels for arch {unknown[0]}", "Set gpufabric_skip=aiter for this node."
        raise Conflict("arch_unsupported", summary, f"it has {', '.join(known)}", remedy)
    return archs


def wanted_source(target: Target, observed: AiterState, archs: list[str]) -> Source:
    if source := chosen_source(target, "aiter"):
        return source
    revision = target.settings["aiter_version"] or _pinned_revision(target, observed, archs)
    return git_source(target, "aiter", pins("aiter")["repo"], revision)


def follows_sglang(target: Target) -> bool:
    return not target.settings["aiter_version"] and not chosen_source(target, "aiter")


def missing_edits(target: Target, dockerfile: Dockerfile, archs: list[str]) -> list[Finding]:
    """What SGLang's image changes in its pin, and a build of the bare pin lacks."""
    edits = [edit["edit"] for edit in dockerfile["edits"] if edit["arch"] in (None, *archs)]
    if not edits or target.settings["aiter_patches"]:
        return []
    summary = f"{dockerfile['path']} changes AITER's source, and this build does not"
    remedy = "Give those changes as aiter_patches, or use the AITER of SGLang's image."
    return [Finding("aiter_unpatched", "warning", summary, "\n".join(edits), remedy)]


def choose_stage(stages: Collection[str], arch: str, rocm: tuple[int, ...], image: str | None) -> str | None:
    """Stages are ARCH-rocm724 and the like. Plain ARCH is the oldest ROCm, which differs between layouts."""
    matches = filter(None, (re.fullmatch(rf"{arch}-rocm(\d+)(\d)(\d)", stage) for stage in stages))
    versions: dict[tuple[int, ...], str] = {tuple(map(int, match.groups())): match[0] for match in matches}
    if image in versions.values():
        return image
    same_minor = sorted(version for version in versions if version[:2] == rocm[:2])
    if same_minor:
        return versions[max((version for version in same_minor if version <= rocm), default=same_minor[0])]
    oldest = all(() < rocm < version for version in versions)
    return arch if arch in stages and (oldest or image == arch) else None


def _pinned_revision(target: Target, observed: AiterState, archs: list[str]) -> str:
    dockerfile, remedy = observed["dockerfile"], "Set aiter_version, or aiter_dockerfile to SGLang's rocm.Dockerfile."
    if not dockerfile:
        raise Conflict("aiter_unpinned", "no revision of AITER is given", "", remedy)
    if "error" in dockerfile:
        raise Conflict("aiter_unpinned", f"{dockerfile['path']} cannot be read", dockerfile["error"], remedy)
    require_trusted(target, dockerfile["path"], dockerfile["owner"])
    stages, rocm = dockerfile["pins"], _rocm_version(target, observed["rocm"])
    named, image = (target.settings["aiter_stage"] or "").lower(), (observed["image_stage"] or "").lower()
    revisions = {stages.get(named) if named else _pin(stages, arch, rocm, image) for arch in archs}
    if None in revisions or len(revisions) > 1:
        subject = f"stage {named}" if named else f"{' and '.join(archs)} on ROCm {'.'.join(map(str, rocm)) or '?'}"
        evidence = f"stages with a pin: {', '.join(stages) or 'none'}"
        summary = f"{dockerfile['path']} has no single AITER pin for {subject}"
        raise Conflict("aiter_unpinned", summary, evidence, "Set aiter_stage or aiter_version.")
    return revisions.pop() or ""


def _pin(stages: dict[str, str], arch: str, rocm: tuple[int, ...], image: str) -> str | None:
    """A ROCm that has no stage gets the pin on which all the arch's stages agree."""
    if stage := choose_stage(stages, arch, rocm, image):
        return stages[stage]
    revisions = {revision for name, revision in stages.items() if name.partition("-")[0] == arch}
    return revisions.pop() if len(revisions) == 1 else None


def _rocm_version(target: Target, stated: str) -> tuple[int, ...]:
    """The facts stop at the minor version, and stages differ by the patch level."""
    short = target.require_toolkit()["version"] or ""
    return tuple(map(int, re.findall(r"\d+", stated if stated.startswith(f"{short}.") else short)[:3]))
