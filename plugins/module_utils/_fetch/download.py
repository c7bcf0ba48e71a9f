"""Downloads: TLS verified, checksum verified, cut when they stall, and retried a few times."""

from __future__ import annotations

import base64
import errno
import html
import http.client
import json
import re
import shutil
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import IO, Any, Callable, Iterator, TypeVar
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from .._base.files import remove, sha256_of
from .._base.problem import Problem
from .._runtime.context import Context
from .bundle_items import delivered, file_item, lacking
from .records import UrlLocation, WheelLocation

ATTEMPTS = 3
LARGEST_PAGE = 64 << 20
_Value = TypeVar("_Value")


def download(context: Context, url: str, sha256: str | None, destination: Path) -> None:
    """Fetch url, or an absolute path on the node. Only a whole file is left, with that checksum unless it is None."""

    def save(response: IO[bytes]) -> None:
        with destination.open("wb") as stream:
            shutil.copyfileobj(response, stream, 1 << 20)
        if getattr(response, "length", None):
            raise ConnectionError("the transfer ended early")

    try:
        local = context.offline and not url.startswith("/")
        _fetch(
            context, str(bundled_file(context, {"type": "url", "url": url, "sha256": sha256})) if local else url, save
        )
        found = sha256_of(destination)
        if sha256 is not None and found != sha256:
            raise Problem(
                "checksum_mismatch",
                f"{url} does not have the expected checksum",
                f"expected sha256 {sha256}, found {found}",
                "Check the address and the mirror. Change the checksum setting only if you trust the new file.",
            )
    except BaseException:
        remove(destination)
        raise


def bundled_file(context: Context, source: UrlLocation | WheelLocation) -> Path:
    label = source["url"] if source["type"] == "url" else source["project"]
    return next(delivered(context.prefix, file_item(source), label).iterdir())


def find_wheel(context: Context, project: str, version: str, tags: list[str]) -> tuple[str, str | None]:
    """The address of the first wheel on the index whose name has every tag, and the checksum listed for it."""
    try:
        return _find_wheel(context, context.index_url, project, version, tags)
    except Problem:
        if not context.fallback_index_url:
            raise
        return _find_wheel(context, context.fallback_index_url, project, version, tags)


def _find_wheel(context: Context, index: str, project: str, version: str, tags: list[str]) -> tuple[str, str | None]:
    page_url = f"{context.address(index).rstrip('/')}/{project}/"
    start = f"{project.replace('-', '_')}-{version}-".lower()
    for link in re.findall(r"href=[\"']([^\"']+)", _read_page(context, page_url)):
        url, fragment = urldefrag(urljoin(page_url, html.unescape(link)))
        name = file_name(url).lower()
        if name.startswith(start) and name.endswith(".whl") and all(tag in name for tag in tags):
            return url, fragment[len("sha256=") :] if fragment.startswith("sha256=") else None
    raise Problem(
        "wheel_not_found",
        f"the index has no wheel of {project} {version} for {', '.join(tags)}",
        page_url,
        "Choose another version, or another gpufabric_index_url.",
    )


def published_checksum(context: Context, manifest_url: str, name: str) -> str | None:
    """The sha256 that one of NVIDIA's redistribution manifests gives for a file."""
    try:
        entries = _objects(json.loads(_read_page(context, manifest_url)))
    except ValueError:
        return None
    return next((entry.get("sha256") for entry in entries if file_name(entry.get("relative_path", "")) == name), None)


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path).rpartition("/")[2]


def _objects(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        for child in value.values():
            yield from _objects(child)


def _read_page(context: Context, url: str) -> str:
    return _fetch(context, url, lambda response: response.read(LARGEST_PAGE).decode("utf-8", "replace"))


def _fetch(context: Context, url: str, consume: Callable[[IO[bytes]], _Value]) -> _Value:
    address = context.address(url)
    if address.startswith("/"):
        with open(address, "rb") as stream:
            return consume(stream)
    if context.offline:
        raise lacking([url])
    cause = ""
    for attempt in range(ATTEMPTS):
        time.sleep(attempt)
        try:
            with urllib.request.build_opener().open(_request(address), timeout=context.stall_timeout) as response:
                return consume(response)
        except urllib.error.HTTPError as error:
            cause = str(error)
            if error.code < 500 and error.code not in (408, 429):
                break
        except (OSError, http.client.HTTPException) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            cause = str(error)
    raise unreachable(address, cause)


def unreachable(address: str, cause: str) -> Problem:
    return Problem(
        "download_failed",
        f"{address} could not be downloaded",
        cause,
        "Check the route to it, or set gpufabric_mirrors, gpufabric_index_url or gpufabric_proxy.",
    )


def _request(address: str) -> urllib.request.Request:
    parts = urlsplit(address)
    userinfo, at, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(parts._replace(netloc=host).geturl())
    if at:
        credentials = unquote(userinfo if ":" in userinfo else f"{userinfo}:")
        # Unredirected, so that the token does not follow a redirect to another host.
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(credentials.encode()).decode()}")
    return request
