"""uv installs all Python packages. It is one pinned binary under the prefix, so no environment needs pip."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Iterator

from .._base.as_user import as_user, hand_over
from .._base.durable import scratch, sweep
from .._base.files import locked, trusted_folder, untrusted, why_untrusted
from .._base.mounts import require_exec
from .._base.owner import controlling_user
from .._base.problem import Problem
from .._base.process import run
from .._base.release import damage, publish, staging
from .._base.unpack import unpack
from .._fetch.bundle_items import GATHER_AGAIN, all_delivered
from .._fetch.records import WheelLocation
from .._fetch.sources import fetch_file
from .._runtime.context import Context

LONGEST_INSTALL = 3600


class Uv:
    def __init__(self, context: Context, source: WheelLocation, uid: int | None, index_url: str | None = None) -> None:
        self._context, self._uid = context, uid
        # The fallback stands in for the usual index only: a special one has other builds under the same names.
        indexes = [index_url] if index_url else [context.index_url, context.fallback_index_url]
        self.index_urls = [context.address(url) for url in indexes if url]
        self.binary = _binary(context, source)

    def run(self, purpose: str, *arguments: str, env: dict[str, str] | None = None) -> None:
        env = {
            **(env or {}),
            "UV_HTTP_TIMEOUT": str(self._context.stall_timeout),
            "UV_NATIVE_TLS": "true",
            "UV_NO_CONFIG": "true",
            "UV_PYTHON_DOWNLOADS": "never",
        }
        if self._context.python_cache:  # with links, an edit in one environment would reach the next
            env["UV_LINK_MODE"] = "copy"
        if self._context.offline:
            arguments = self._from_bundle(arguments)
        errors = []
        with self._cache() as cache:
            argv = [str(self.binary), "--quiet", "--cache-dir", cache, *arguments]
            for index_url in self.index_urls[: 1 if self._context.offline else None]:
                outcome = run(argv, env={**env, "UV_DEFAULT_INDEX": index_url}, uid=self._uid, timeout=LONGEST_INSTALL)
                if outcome.rc == 0:
                    return
                errors.append("\n".join(outcome.stderr.strip().splitlines()[-8:]))
        remedy = "Check the versions, and that the node reaches gpufabric_index_url."
        remedy = GATHER_AGAIN if self._context.offline else remedy
        raise Problem("python_install_failed", f"{purpose} failed", "\nWith the fallback index:\n".join(errors), remedy)

    def install(self, python: str, requirements: list[str], *options: str) -> None:
        arguments = ["pip", "install", "--python", python, "--break-system-packages", *options, "--", *requirements]
        self.run(f"installing {', '.join(requirements)}", *arguments)

    def _from_bundle(self, arguments: tuple[str, ...]) -> tuple[str, ...]:
        split = 2 if arguments[0] == "pip" else 1
        links = [f"--find-links={folder}" for folder in all_delivered(self._context.prefix, "wheels")]
        sources = [] if arguments[split - 1] == "uninstall" else ["--no-index", *links]
        return (*arguments[:split], "--offline", *sources, *arguments[split:])

    @contextlib.contextmanager
    def _cache(self) -> Iterator[str]:
        if self._context.python_cache:
            yield str(users_cache(self._context.python_cache, self._uid))
            return
        # On the prefix's file system, so that uv links files into place instead of copying them.
        with scratch(self.binary.parents[1]) as folder:
            (folder / "cache").mkdir(0o700)
            hand_over(folder / "cache", self._uid)
            yield str(folder / "cache")


def uv_wheel(version: str) -> WheelLocation:
    """For a version that the prefix has. Should it have gone, the index lists the checksum."""
    tags = [f"manylinux2014_{os.uname().machine}"]
    return {"type": "wheel", "project": "uv", "version": version, "tags": tags, "sha256": None}


def users_cache(shared: str, uid: int | None) -> Path:
    """Each user has a folder of their own in the shared one, so nothing that is there changes hands."""
    user = uid if uid and os.geteuid() == 0 else os.geteuid()
    cache = Path(shared, f"uv-{user}")
    if user == 0 and (reason := why_untrusted(str(cache))):
        raise untrusted(str(cache), reason)
    try:
        if controlling_user(shared):  # root makes nothing in a user's folder
            as_user(uid, lambda: cache.mkdir(0o700, parents=True, exist_ok=True))
        else:
            cache.mkdir(0o700, parents=True)
            hand_over(cache, uid)
    except FileExistsError:
        pass
    except PermissionError:  # NFS squashes root
        as_user(uid, lambda: cache.mkdir(0o700, parents=True, exist_ok=True))
    if not as_user(uid, lambda: not cache.is_symlink() and cache.stat().st_uid == user):
        remedy = "Remove it, or choose another gpufabric_python_cache."
        raise Problem("cache_untrusted", f"{cache} is not a folder of uid {user}", "", remedy)
    return cache


def _binary(context: Context, source: WheelLocation) -> Path:
    release = trusted_folder(context.prefix, "uv", source["version"])
    require_exec(Path(context.prefix))
    with locked(release.parent, context.lock_timeout):
        sweep(release.parent)  # now, since callers check the free space next
        if damage(release):
            with staging(release.parent) as stage:
                unpack(fetch_file(context, source, stage), stage / "wheel")
                publish(next((stage / "wheel").glob("*.data/scripts")), release)
    return release / "uv"
