"""Download a bundle's items on a connected node, and pack each for the controller to fetch."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..._base.files import locked, remove, sha256_of, trusted_folder
from ..._base.problem import Problem, explained_os_errors
from ..._base.release import staging
from ..._fetch.bundle_items import depot
from ..._fetch.download import download, file_name
from ..._fetch.git import clone
from ..._fetch.sources import fetch_file, pack_as
from ..._os_packages.manager import package_manager
from ..._os_packages.protocol import Gatherer
from ..._runtime.context import Context
from .wheels import WheelGatherer


def gather(context: Context, items: list[dict[str, Any]]) -> dict[str, Any]:
    """For each item, the `sha256` and `size` of DEPOT/NAME.tar, or else a `finding`."""
    trusted_folder(context.prefix)
    folder, results = depot(context.prefix), {}
    with locked(folder, context.lock_timeout), staging(folder) as scratch:
        debs = package_manager(context).gatherer(scratch)
        for item in items:
            archive = folder / f"{item['name']}.tar"
            try:
                with explained_os_errors(), staging(scratch) as work:
                    _pack(context, item, debs, work, archive)
                results[item["name"]] = {"sha256": sha256_of(archive), "size": archive.stat().st_size}
            except Problem as problem:
                results[item["name"]] = {"finding": context.scrubbed(problem.finding)}
    return results


def _pack(context: Context, item: dict[str, Any], debs: Gatherer, work: Path, archive: Path) -> None:
    kind, content, uid = item["name"].partition("-")[0], work / "content", None
    if kind == "wheels":
        content, uid = WheelGatherer(context, work.parent, item, work).gather(), item["python"]["uid"]
    elif kind == "debs":
        debs.gather(item["packages"], content, item["paths"])
    elif kind == "git":
        _checkout(context, item["source"], content)
    else:
        _file(context, item["source"], content)
    remove(archive)
    pack_as(uid, content, archive)
    os.chown(archive, os.geteuid(), -1)
    archive.chmod(0o644)  # the login user fetches it


def _checkout(context: Context, source: dict[str, Any], content: Path) -> None:
    clone(context, source["url"], source["commit"], content)
    # These name the address that was really used, which may have a token.
    for head in list((content / ".git").rglob("HEAD")):
        if (head.parent / "objects").is_dir():
            remove(head.with_name("FETCH_HEAD"))
            remove(head.with_name("logs"))


def _file(context: Context, source: dict[str, Any], content: Path) -> None:
    content.mkdir()
    if source.get("trust_first_download"):
        download(context, source["url"], None, content / (file_name(source["url"]) or "download"))
    else:
        fetch_file(context, source, content)
