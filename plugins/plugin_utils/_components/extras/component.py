"""More Python packages, git projects and files, given as data."""

from __future__ import annotations

import re
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ....module_utils._base.finding import Finding
from ....module_utils._base.problem import Problem
from ....module_utils._components.extras.packages import PROTECTED
from ....module_utils._facts.python_probe import normalize
from ....module_utils._python.layout import FOLDER
from ..._config.settings import SettingError, checksum, node_path
from ..._config.versions import parse_requirement
from ..._model.component import Component, Node, NotUsable, Step, digest
from ..._recipes.builds import uv_source
from ..._recipes.sources import pinned_git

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


class Extras(Component):
    name = "extras"
    python_level = True

    def automatic(self, node: Node) -> bool:
        return any(node.settings[setting] for setting in _FIELDS)

    def needs(self, node: Node) -> list[str]:
        return ["python_env"] if node.settings["extras_pip"] or node.settings["extras_git"] else []

    def applies(self, node: Node) -> None:
        if not self.automatic(node):
            raise NotUsable("none is configured", "Set extras_pip, extras_git or extras_files.")

    def plan(self, node: Node) -> Step:
        in_environment = bool(self.needs(node))
        step = Step("", {}, {}, gentle=not in_environment, in_environment=in_environment)
        packages = [*_projects(node, step), *map(_requirement, _entries(node, "extras_pip"))]
        files = [_file(entry) for entry in _entries(node, "extras_files")]
        paths = [item["path"] for item in (*packages, *files) if "path" in item]
        if twice := [path for path in paths if paths.count(path) > 1]:
            raise SettingError(f"extras_git and extras_files name {twice[0]} more than once")
        python = node.python and {key: node.python[key] for key in ("executable", "site_packages", "uid")}
        step.inputs = {"packages": packages, "files": files}
        step.parameters = {"environment": python and {**python, "uv": uv_source(node)}}
        step.version = f"{len(packages) + len(files)} listed"
        _judge(node, step, [*packages, *files])
        return step


def _judge(node: Node, step: Step, items: list[dict[str, Any]]) -> None:
    seen = node.seen["components"].get("extras", {})
    # Only the plan that runs roles asks for another try; the report's takes the failure as settled.
    may_retry = node.applying and (step.gentle or not (node.busy or (node.sharing and node.sharing.obstacles)))
    for item in items:
        state = seen.get("items", {}).get(item["key"], {"fault": seen.get("error", f"{item['label']} is missing")})
        if "failure" in state and item["optional"]:
            step.findings.append(_warning(item["label"], state["failure"]))
        if "failure" in state and (may_retry or not item["optional"]):
            step.drift = step.drift or f"{item['label']} failed last time"
        step.drift = step.drift or state.get("fault") or ""


def _warning(label: str, failure: dict[str, str]) -> Finding:
    cause = Finding.from_node(failure)
    summary, evidence = f"the optional extra {label} is not in place", f"{cause.summary}\n{cause.evidence}".strip()
    return Finding("optional_extra_failed", "warning", summary, evidence, cause.remedy)


def _entries(node: Node, setting: str) -> list[dict[str, Any]]:
    entries = []
    for number, given in enumerate(node.settings[setting], 1):
        fields = given if isinstance(given, dict) else {"requirement": given}
        if isinstance(fields.get("revision"), (int, float)):  # YAML reads 1.10 as 1.1
            raise SettingError(f"item {number} of {setting}: put the revision in quotes")
        stated = {name: value for name, value in fields.items() if value not in (None, "")}
        result = ArgumentSpecValidator({**_FIELDS[setting], "optional": _FLAG}).validate(stated)
        if result.error_messages:
            raise SettingError(f"item {number} of {setting}: {'; '.join(result.error_messages)}")
        entries.append(result.validated_parameters)
    return entries


def _item(label: str, entry: dict[str, Any], **identity: Any) -> dict[str, Any]:
    return {"key": digest(identity)[:16], "label": label, "optional": entry["optional"], **identity}


def _requirement(entry: dict[str, Any]) -> dict[str, Any]:
    text = entry["requirement"]
    try:
        parsed = parse_requirement(text)
    except ValueError:
        parsed = None
    if parsed is None or parsed.url or parsed.marker:
        raise SettingError(f"extras_pip takes a name with extras and versions, not {text!r}; for git, use extras_git")
    name = normalize(parsed.name)
    if name in PROTECTED:
        raise SettingError(f"extras_pip names {name}, but extras never change torch or Triton")
    constraint = f"{name}{parsed.specifier}" if parsed.specifier else None
    return _item(text, entry, requirement=str(parsed), name=name, extras=sorted(parsed.extras), constraint=constraint)


def _projects(node: Node, step: Step) -> list[dict[str, Any]]:
    items = []
    for entry in _entries(node, "extras_git"):
        url = entry["repo"]
        name = re.sub(r"[^\w.-]", "_", url.rstrip("/").rpartition("/")[2].removesuffix(".git"))
        label = f"{name} {entry['revision']}"
        try:
            source = pinned_git(node, url, entry["revision"], anew=node.rebuilds("extras"))
        except Problem as problem:
            if not entry["optional"]:
                raise
            step.findings.append(_warning(label, problem.finding.record()))
            continue
        step.commits.update(source.commits)
        commit = source.location["commit"]
        own = f"{node.target_python['site_packages']}/{FOLDER}/extras/{name}-{commit[:12]}"
        path = node_path("a path in extras_git", entry["path"] or own)
        build = {key: entry[key] for key in ("editable", "build_constraints")}
        items.append(_item(label, entry, url=url, commit=commit, path=path, **build))
    return items


def _file(entry: dict[str, Any]) -> dict[str, Any]:
    path = node_path("a dest in extras_files", entry["dest"])
    sha256 = checksum(f"the checksum of {path} in extras_files", entry["checksum"])
    if not sha256 and not entry["trust_first_download"]:
        raise SettingError(f"{path} in extras_files needs a checksum, or else trust_first_download: true")
    if not re.match(r"https?://|/", entry["url"]):
        raise SettingError(f"the url of {path} in extras_files must be http, https or a path on the node")
    return _item(path, entry, url=entry["url"], sha256=sha256, path=path)
