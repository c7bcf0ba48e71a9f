"""The settings with which every compiled component names its source: NAME_repo, _url, _src, _remote_src, _patches."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from ...module_utils._fetch.git import is_commit
from ...module_utils._fetch.records import Location, PathLocation
from .._config.settings import SettingError, checksum
from .._model.node import Target
from .._model.resolver import ControllerText
from .._store.resolver import read_patch
from .toolchain import toolkit_major


@dataclass
class Source:
    location: Location  # for the node that fetches it
    identity: str  # for the build key: the same content is the same source, wherever it lies
    label: str
    commits: dict[str, str] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        address = str(self.location.get("url", self.location.get("path", "")))
        return PurePath(address.partition("?")[0]).name

    @property
    def is_folder(self) -> bool:
        return (self.location["type"] == "path" or self.location["type"] == "controller") and self.location["is_folder"]


def chosen_source(target: Target, component: str) -> Source | None:
    """The archive or path that the user gave, if any."""
    given = {kind: target.settings.get(f"{component}_{kind}") for kind in ("url", "src", "remote_src", "repo", "wheel")}
    named = [f"{component}_{kind}" for kind, value in given.items() if value]
    if len(named) > 1:
        raise SettingError(f"{' and '.join(named)} each name a source; set one")
    if given["url"]:
        sha256 = checksum(f"{component}_checksum", target.settings[f"{component}_checksum"])
        if not sha256:
            raise SettingError(f"{component}_url needs {component}_checksum")
        return archive_source(given["url"], sha256)
    if given["src"]:
        found = target.node.resolver.path(named[0], given["src"])
        return local_source({"type": "controller", **found}, found["digest"])
    if path := given["remote_src"]:
        content = target.observation["sources"][path]
        if "digest" not in content or "is_folder" not in content:
            raise SettingError(f"{named[0]} cannot be read on the node: {content.get('error')}")
        location = PathLocation(
            type="path", path=path, is_folder=content["is_folder"], digest=content["digest"], owner=content["owner"]
        )
        return local_source(location, content["digest"])
    return None


def local_source(location: Location, content_digest: str) -> Source:
    return Source(location, content_digest, f"local-{content_digest[:7]}")


def archive_source(url: str, sha256: str) -> Source:
    return Source({"type": "url", "url": url, "sha256": sha256}, sha256, f"sha256-{sha256[:7]}")


def git_source(target: Target, component: str, default_repo: str, revision: str) -> Source:
    url = target.settings.get(f"{component}_repo") or default_repo
    return pinned_git(target, url, revision, anew=target.rebuilds(component))


def pinned_git(target: Target, url: str, revision: str, anew: bool) -> Source:
    if is_commit(revision.lower()):
        return Source({"type": "git", "url": url, "commit": revision.lower()}, revision.lower(), revision[:7].lower())
    if not re.fullmatch(r"\w[\w./+-]{0,250}", revision):
        raise SettingError(f"{revision!r} is no commit, tag or branch")
    commit = target.node.resolver.commit(url, revision, target.settings, anew)
    location: Location = {"type": "git", "url": url, "commit": commit}
    return Source(location, commit, f"{revision}@{commit[:7]}", {f"{url} {revision}": commit})


def patches(target: Target, component: str) -> list[ControllerText]:
    """A list of files on the controller, or such lists by CUDA major."""
    setting = f"{component}_patches"
    names = target.settings[setting] or []
    if isinstance(names, dict):
        if not all(key.isdigit() for key in names):
            raise SettingError(f"the keys of {setting} must be CUDA majors, such as 12 and 13")
        names = names.get(str(toolkit_major(target)), [])
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    if not isinstance(names, list):
        raise SettingError(f"{setting} must be a list of patch files, or such lists by CUDA major, not {names!r:.60}")
    return [target.node.resolver.text(setting, str(name), read_patch) for name in names]


def index_wheel(target: Target, project: str, version: str) -> Source:
    tags, requirement = [f"-{target.require_python()['abi']}-", str(target.os["machine"])], f"{project}=={version}"
    location: Location = {"type": "wheel", "project": project, "version": version, "tags": tags, "sha256": None}
    return Source(location, " ".join([requirement, *tags]), requirement)
