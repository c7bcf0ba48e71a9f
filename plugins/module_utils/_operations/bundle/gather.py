"""Download a bundle's items on a connected node, and pack each for the controller to fetch."""

from __future__ import annotations

import os
from pathlib import Path

from ..._base.files import locked, remove, sha256_of, trusted_folder
from ..._base.finding import Failure
from ..._base.problem import Problem, explained_os_errors
from ..._base.release import staging
from ..._build.records import Checksum
from ..._fetch.bundle_items import depot
from ..._fetch.download import download, file_name
from ..._fetch.git import clone
from ..._fetch.records import GitLocation, Location
from ..._fetch.sources import fetch_file, pack_as
from ..._os_packages.manager import package_manager
from ..._os_packages.protocol import Gatherer
from ..._runtime.context import Context
from .records import GatherItem, GatherRequest
from .wheels import WheelGatherer


def gather(context: Context, items: list[GatherItem]) -> dict[str, Checksum | Failure]:
    """For each item, the checksum of DEPOT/NAME.tar, or why it could not be gathered."""
    trusted_folder(context.prefix)
    folder = depot(context.prefix)
    results: dict[str, Checksum | Failure] = {}
    with locked(folder, context.lock_timeout), staging(folder) as scratch:
        debs = package_manager(context).gatherer(scratch)
        for item in items:
            archive = folder / f"{item['name']}.tar"
            try:
                with explained_os_errors(), staging(scratch) as work:
                    _pack(context, item["request"], debs, work, archive)
                results[item["name"]] = {"sha256": sha256_of(archive), "size": archive.stat().st_size}
            except Problem as problem:
                results[item["name"]] = {"finding": context.scrubbed(problem.finding)}
    return results


def _pack(context: Context, request: GatherRequest, debs: Gatherer, work: Path, archive: Path) -> None:
    content, uid = work / "content", None
    if "requirements" in request:
        content, uid = WheelGatherer(context, work.parent, request, work).gather(), request["python"]["uid"]
    elif "packages" in request:
        debs.gather(request["packages"], content, request["paths"])
    elif request["source"]["type"] == "git":
        _checkout(context, request["source"], content)
    else:
        _file(context, request["source"], content)
    remove(archive)
    pack_as(uid, content, archive)
    os.chown(archive, os.geteuid(), -1)
    archive.chmod(0o644)  # the login user fetches it


def _checkout(context: Context, source: GitLocation, content: Path) -> None:
    clone(context, source["url"], source["commit"], content)
    # These name the address that was really used, which may have a token.
    for head in list((content / ".git").rglob("HEAD")):
        if (head.parent / "objects").is_dir():
            remove(head.with_name("FETCH_HEAD"))
            remove(head.with_name("logs"))


def _file(context: Context, source: Location, content: Path) -> None:
    content.mkdir()
    if source["type"] == "url" and source.get("trust_first_download"):
        download(context, source["url"], None, content / (file_name(source["url"]) or "download"))
    else:
        fetch_file(context, source, content)
