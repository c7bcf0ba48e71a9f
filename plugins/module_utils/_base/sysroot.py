"""Read files of the running system, or of a tree that stands for one. Nothing here raises."""

from __future__ import annotations

import errno
import os
import re
import stat
from typing import Dict, Iterator

# Dotted name of a fact -> why it could not be read.
Unknown = Dict[str, str]

_MAX_LINKS = 40
_MAX_BYTES = 1 << 20


def walk_path(path: str, base: str = "") -> Iterator[str]:
    """Every folder and link that the kernel would pass if base were the root; last, where the path ends."""
    pending, here, links = path.split("/")[::-1], "", 0
    while pending:
        part = pending.pop()
        if part == "..":
            here = here.rpartition("/")[0]
        elif part not in ("", "."):
            step = f"{here}/{part}"
            yield step
            try:
                target = os.readlink(base + step)
            except OSError:
                here = step
                continue
            links += 1
            if links > _MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            pending += target.split("/")[::-1]
            here = "" if target.startswith("/") else here
    yield here or "/"


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts mlx5_2 before mlx5_10, and cuda-12.8 before cuda-12.10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]+)", name))]


def to_int(text: str | None, base: int = 10) -> int | None:
    try:
        return int((text or "")[:40], base)
    except ValueError:
        return None


def first_match(pattern: str, text: str | None) -> str | None:
    found = re.search(pattern, text or "", re.MULTILINE | re.ASCII)
    return found.group(1) if found else None


def parse_fields(text: str | None, separator: str) -> dict[str, str]:
    """Lines of name, separator, value. Quotes around a value are dropped."""
    rows = (line.partition(separator) for line in (text or "").splitlines())
    return {name.strip(): value.strip().strip("\"'") for name, found, value in rows if found}


class Sysroot:
    def __init__(self, path: str = "/", avoid: tuple[str, ...] = ()) -> None:
        """Paths that start with one of avoid are treated as absent."""
        self._avoid = avoid
        self._base = os.path.realpath(path).rstrip("/")
        self._errors: dict[str, OSError] = {}
        self.live = not self._base

    def real(self, path: str) -> str:
        """The path without links, as that system would see it. Empty for a loop of links."""
        try:
            return list(walk_path(path, self._base))[-1]
        except (OSError, ValueError):
            return ""

    def exists(self, path: str) -> bool:
        return os.path.exists(self._on_disk(path))

    def names(self, path: str) -> list[str] | None:
        """A folder's entries in natural order."""
        try:
            return sorted(filter(str.isprintable, os.listdir(self._on_disk(path))), key=natural_order)
        except OSError as error:
            self._errors[path] = error
            return None

    def text(self, path: str, limit: int = _MAX_BYTES) -> str | None:
        data = self.data(path, limit)
        return None if data is None else data.decode("utf-8-sig", "replace").strip()

    def data(self, path: str, limit: int = _MAX_BYTES, offset: int = 0) -> bytes | None:
        try:
            # A FIFO in a saved tree must not block.
            descriptor = os.open(self._on_disk(path), os.O_RDONLY | os.O_NONBLOCK)
            try:
                if offset:
                    os.lseek(descriptor, offset, os.SEEK_SET)
                data = b""
                while len(data) < limit:
                    chunk = os.read(descriptor, limit - len(data))
                    if not chunk:
                        break
                    data += chunk
            finally:
                os.close(descriptor)
        except OSError as error:
            self._errors[path] = error
            return None
        return data

    def device_major(self, path: str) -> int | None:
        """Of a character device, which is not opened."""
        try:
            info = os.stat(self._on_disk(path))
        except OSError:
            return None
        return os.major(info.st_rdev) if stat.S_ISCHR(info.st_mode) else None

    def space(self, path: str) -> tuple[int, int] | None:
        """The size and the free bytes of a file system that is mounted at path."""
        try:
            folder = self._on_disk(self.real(path))
            info = os.statvfs(folder)
        except OSError:
            return None
        return (info.f_blocks * info.f_frsize, info.f_bavail * info.f_frsize) if os.path.ismount(folder) else None

    def link_name(self, path: str) -> str | None:
        """The last part of what a link points to, which is how sysfs names a device's driver."""
        folder, name = os.path.split(path)
        try:
            target = os.readlink(f"{self._on_disk(folder)}/{name}")
        except OSError:
            return None
        return os.path.basename(target.rstrip("/")) if target.isprintable() else None

    def denied(self, path: str) -> bool:
        return isinstance(self._errors.get(path), PermissionError)

    def why(self, path: str) -> str:
        """Why a path that was read gave no value."""
        error = self._errors.get(path)
        return f"{path}: {error.strerror if error else 'unexpected content'}"

    def _on_disk(self, path: str) -> str:
        if path.startswith(self._avoid):
            return ""
        if self.live:
            return path
        real = self.real(path)
        return real and self._base + real
