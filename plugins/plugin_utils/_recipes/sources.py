"""The settings with which every compiled component names its source: NAME_repo, _url, _src, _remote_src, _patches."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from ...module_utils._fetch.git import is_commit
from .._config.settings import SettingError, checksum
from .._config.versions import major
from .._model.component import Node
from .._store.resolver import read_patch


@dataclass
class Source:
    location: dict[str, Any]  # for the node that fetches it
    identity: str  # for the build key: the same content is the same source, wherever it lies
    label: str
    commits: dict[str, str] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        return PurePath(self.location.get("url", self.location.get("path", "")).partition("?")[0]).name


def chosen_source(node: Node, component: str) -> Source | None:
    """The archive or path that the user gave, if any."""
    given = {kind: node.settings.get(f"{component}_{kind}") for kind in ("url", "src", "remote_src", "repo", "wheel")}
    named = [f"{component}_{kind}" for kind, value in given.items() if value]
    if len(named) > 1:
        raise SettingError(f"{' and '.join(named)} each name a source; set one")
    if given["url"]:
        sha256 = checksum(f"{component}_checksum", node.settings[f"{component}_checksum"])
        if not sha256:
            raise SettingError(f"{component}_url needs {component}_checksum")
        return archive_source(given["url"], sha256)
    if given["src"]:
        found = {"type": "controller", **node.resolver.path(named[0], given["src"])}
    elif given["remote_src"]:
        found = {"type": "path", **node.seen["sources"][given["remote_src"]], "path": given["remote_src"]}
        if "error" in found:
            raise SettingError(f"{named[0]} cannot be read on the node: {found['error']}")
    else:
        return None
    return Source(found, str(found["digest"]), f"local-{str(found['digest'])[:7]}")


def archive_source(url: str, sha256: str) -> Source:
    return Source({"type": "url", "url": url, "sha256": sha256}, sha256, f"sha256-{sha256[:7]}")


def git_source(node: Node, component: str, default_repo: str, revision: str) -> Source:
    url = node.settings.get(f"{component}_repo") or default_repo
    return pinned_git(node, url, revision, anew=node.rebuilds(component))


def pinned_git(node: Node, url: str, revision: str, anew: bool) -> Source:
    if is_commit(revision.lower()):
        return Source({"type": "git", "url": url, "commit": revision.lower()}, revision.lower(), revision[:7].lower())
    if not re.fullmatch(r"\w[\w./+-]{0,250}", revision):
        raise SettingError(f"{revision!r} is no commit, tag or branch")
    commit = node.resolver.commit(url, revision, node.settings, anew)
    location = {"type": "git", "url": url, "commit": commit}
    return Source(location, commit, f"{revision}@{commit[:7]}", {f"{url} {revision}": commit})


def patches(node: Node, component: str) -> list[dict[str, str]]:
    """A list of files on the controller, or such lists by CUDA major."""
    setting = f"{component}_patches"
    names = node.settings[setting] or []
    if isinstance(names, dict):
        if not all(key.isdigit() for key in names):
            raise SettingError(f"the keys of {setting} must be CUDA majors, such as 12 and 13")
        names = names.get(str(major(node.facts["toolkit"]["version"])), [])
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    return [node.resolver.text(setting, str(name), read_patch) for name in names]
