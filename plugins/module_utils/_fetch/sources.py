"""Turn a source's location into files on the node."""

from __future__ import annotations

from pathlib import Path

from .._base.as_user import as_user, copy_from_user, hand_over
from .._base.files import remove
from .._base.owner import controlling_user
from .._base.problem import Problem
from .._base.trees import pack
from .._base.unpack import top_folder, unpack
from .._runtime.context import Context
from .download import bundled_file, download, file_name, find_wheel, published_checksum
from .git import clone
from .records import Location, UrlLocation, WheelLocation


def fetch_file(context: Context, source: Location, folder: Path) -> Path:
    """Put a source that is one file into folder, under its own name."""
    if source["type"] == "path":
        destination = folder / Path(source["path"]).name
        copy_from_user(Path(source["path"]), destination, controlling_user(source["path"]))
        return destination
    if source["type"] == "url" or source["type"] == "wheel":
        return _download_file(context, source, folder)
    raise ValueError(f"a source of the type {source['type']} is no file that a node can fetch")


def _download_file(context: Context, source: UrlLocation | WheelLocation, folder: Path) -> Path:
    url, sha256 = source["url"] if source["type"] == "url" else "", source.get("sha256")
    if context.offline and not url.startswith("/"):
        file = bundled_file(context, source)
        destination = folder / (file_name(url) or file.name)
        download(context, str(file), sha256, destination)
        return destination
    if source["type"] == "wheel":
        url, listed = find_wheel(context, source["project"], source["version"], source["tags"])
        sha256 = sha256 or listed
    elif not sha256 and source.get("manifest"):
        sha256 = published_checksum(context, source["manifest"], file_name(url))
    if not sha256:
        remedy = "Set the component's checksum to what `sha256sum` prints for a copy that you trust."
        raise Problem("checksum_missing", f"no checksum is known for {url}", "", remedy)
    destination = folder / (file_name(url) or "download")
    download(context, url, sha256, destination)
    return destination


def fetch_tree(context: Context, source: Location, folder: Path) -> None:
    """Make folder hold the source, without the top folder of an archive. Its parent is used for scratch."""
    if source["type"] == "git":
        clone(context, source["url"], source["commit"], folder)
        return
    archive = folder.with_name("copy.tar")
    if source["type"] == "folder":
        # Package managers fill environments with links into their caches.
        pack_as(source["uid"], Path(source["path"]), archive, follow_links=True)
    elif source["type"] == "path" and source["is_folder"]:
        pack_as(controlling_user(source["path"]), Path(source["path"]), archive, sources_only=True)
    else:
        archive = fetch_file(context, source, folder.parent)
    unpacked = folder.with_name("unpacked")
    unpack(archive, unpacked)
    top_folder(unpacked).rename(folder)
    remove(unpacked)
    archive.unlink()


def pack_as(uid: int | None, folder: Path, archive: Path, **options: bool) -> None:
    archive.touch(0o600)
    hand_over(archive, uid)
    as_user(uid, lambda: pack(folder, archive, **options))
