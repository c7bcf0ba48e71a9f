"""More Python packages, git projects and files, given as data."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ....module_utils._base.finding import Finding, FindingRecord
from ....module_utils._base.problem import Problem
from ....module_utils._components.extras.items import FileItem, Item, PackageItem, ProjectItem, RequirementItem
from ....module_utils._components.extras.observe import Observed
from ....module_utils._facts.python_probe import normalize
from ....module_utils._python.layout import FOLDER, TORCH_PACKAGES
from ..._config.settings import SettingError, Settings, checksum, node_path
from ..._config.versions import parse_requirement
from ..._model.component import Component, Inquiry
from ..._model.node import Scope, Target
from ..._model.refusals import NotUsable
from ..._model.step import Step, digest
from ..._model.validation import validated
from ..._recipes.python_package import environment_of
from ..._recipes.sources import pinned_git
from .downloads import extras_downloads

_TEXT, _REQUIRED, _FLAG = {"type": "str"}, {"type": "str", "required": True}, {"type": "bool", "default": False}
_FIELDS: dict[str, dict[str, Any]] = {
    "extras_pip": {"requirement": _REQUIRED},
    "extras_git": {
        "repo": _REQUIRED,
        "revision": _REQUIRED,
        "editable": _FLAG,
        "path": _TEXT,
        "build_constraints": {"type": "list", "elements": "str", "default": []},
    },
    "extras_files": {"url": _REQUIRED, "dest": _REQUIRED, "checksum": _TEXT, "trust_first_download": _FLAG},
}


_Item = TypeVar("_Item", bound=Item)


class Extras(Component):
    name = "extras"
    names_sources = True
    observes = Observed
    scope = Scope.ENVIRONMENT

    def request(self, inquiry: Inquiry) -> Mapping[str, object] | None:
        settings = inquiry.settings
        asked = {
            "packages": bool(settings["extras_pip"] or settings["extras_git"]),
            "files": bool(settings["extras_files"]),
        }
        return asked if any(asked.values()) else None

    def automatic(self, target: Target) -> bool:
        return any(target.settings[setting] for setting in _FIELDS)

    def needs(self, target: Target) -> list[str]:
        return ["python_env"] if target.settings["extras_pip"] or target.settings["extras_git"] else []

    def applies(self, target: Target) -> None:
        if not self.automatic(target):
            raise NotUsable("none is configured", "Set extras_pip, extras_git or extras_files.")

    def plan(self, target: Target) -> Step:
        in_environment = bool(self.needs(target))
        step = Step(
            "", {}, {}, safe_while_busy=not in_environment, in_environment=in_environment, adds_packages=in_environment
        )
        packages: list[PackageItem] = [*_projects(target, step), *map(_requirement, _entries(target, "extras_pip"))]
        files = [_file(entry) for entry in _entries(target, "extras_files")]
        paths = [item["path"] for item in packages if "path" in item] + [file["path"] for file in files]
        if twice := [path for path in paths if paths.count(path) > 1]:
            raise SettingError(f"extras_git and extras_files name {twice[0]} more than once")
        step.inputs = {"packages": packages, "files": files}
        step.parameters = {"environment": environment_of(target) if target.python else None}
        step.downloads = partial(extras_downloads, target, packages, files)
        step.version = f"{len(packages) + len(files)} listed"
        _judge(target, step, [*packages, *files])
        return step


def _judge(target: Target, step: Step, items: list[Item]) -> None:
    observed = target.observed("extras", Observed) if target.has_observed("extras") else Observed(items={})
    # Only the plan that runs roles asks for another try; the report's takes the failure as settled.
    may_retry = target.node.applying and (
        step.safe_while_busy or not (target.node.busy or (target.sharing and target.sharing.obstacles))
    )
    for item in items:
        state = observed["items"].get(item["key"], {"fault": observed.get("error", f"{item['label']} is missing")})
        if "failure" in state and item["optional"]:
            step.findings.append(_warning(item["label"], state["failure"]))
        if "failure" in state and (may_retry or not item["optional"]):
            step.drift = step.drift or f"{item['label']} failed last time"
        step.drift = step.drift or state.get("fault") or ""
        if state.get("fault") or "failure" in state:
            step.effects.actions.append(f"install {item['label']}")


def _warning(label: str, failure: FindingRecord) -> Finding:
    cause = Finding.from_node(failure)
    summary, evidence = f"the optional extra {label} is not in place", f"{cause.summary}\n{cause.evidence}".strip()
    return Finding("optional_extra_failed", "warning", summary, evidence, cause.remedy)


def _entries(target: Target, setting: str) -> list[Settings]:
    entries = []
    for number, given in enumerate(target.settings[setting], 1):
        fields = given if isinstance(given, dict) else {"requirement": given}
        if isinstance(fields.get("revision"), (int, float)):  # YAML reads 1.10 as 1.1
            raise SettingError(f"item {number} of {setting}: put the revision in quotes")
        stated = {name: value for name, value in fields.items() if value not in (None, "")}
        result = ArgumentSpecValidator({**_FIELDS[setting], "optional": _FLAG}).validate(stated)
        if result.error_messages:
            raise SettingError(f"item {number} of {setting}: {'; '.join(result.error_messages)}")
        entries.append(result.validated_parameters)
    return entries


def _item(record: type[_Item], label: str, entry: Settings, **identity: object) -> _Item:
    return validated(record, {"key": digest(identity)[:16], "label": label, "optional": entry["optional"], **identity})


def _requirement(entry: Settings) -> RequirementItem:
    text = entry["requirement"]
    try:
        parsed = parse_requirement(text)
    except ValueError:
        parsed = None
    if parsed is None or parsed.url or parsed.marker:
        raise SettingError(f"extras_pip takes a name with extras and versions, not {text!r}; for git, use extras_git")
    name = normalize(parsed.name)
    if name in TORCH_PACKAGES:
        raise SettingError(f"extras_pip names {name}, but extras never change torch or Triton")
    constraint = f"{name}{parsed.specifier}" if parsed.specifier else None
    return _item(
        RequirementItem,
        text,
        entry,
        requirement=str(parsed),
        name=name,
        extras=sorted(parsed.extras),
        constraint=constraint,
    )


def _projects(target: Target, step: Step) -> list[ProjectItem]:
    items: list[ProjectItem] = []
    for entry in _entries(target, "extras_git"):
        url = entry["repo"]
        name = re.sub(r"[^\w.-]", "_", url.rstrip("/").rpartition("/")[2].removesuffix(".git"))
        label = f"{name} {entry['revision']}"
        try:
            source = pinned_git(target, url, entry["revision"], anew=target.rebuilds("extras"))
        except Problem as problem:
            if not entry["optional"]:
                raise
            step.findings.append(_warning(label, problem.finding.record()))
            continue
        step.commits.update(source.commits)
        commit = source.identity
        own = f"{target.require_python()['site_packages']}/{FOLDER}/extras/{name}-{commit[:12]}"
        path = node_path("a path in extras_git", entry["path"] or own)
        build = {key: entry[key] for key in ("editable", "build_constraints")}
        items.append(_item(ProjectItem, label, entry, url=url, commit=commit, path=path, **build))
    return items


def _file(entry: Settings) -> FileItem:
    path = node_path("a dest in extras_files", entry["dest"])
    sha256 = checksum(f"the checksum of {path} in extras_files", entry["checksum"])
    if not sha256 and not entry["trust_first_download"]:
        raise SettingError(f"{path} in extras_files needs a checksum, or else trust_first_download: true")
    if not re.match(r"https?://|/", entry["url"]):
        raise SettingError(f"the url of {path} in extras_files must be http, https or a path on the node")
    return _item(FileItem, path, entry, url=entry["url"], sha256=sha256, path=path)
