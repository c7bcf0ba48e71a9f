"""A folder of artifacts, on a node, on the controller or shared. Each is NAME.tar, and NAME.json with its checksum."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from .._base.as_user import as_user, copy_from_user, effective_user
from .._base.durable import scratch
from .._base.files import flush, read_json, sha256_of, try_lock, write_atomically
from .._base.problem import Problem

if TYPE_CHECKING:
    from .records import ArtifactRecord

FORMAT = 1


class Store:
    def __init__(self, folder: Path, uid: int | None = None) -> None:
        """uid is the user to act as: on NFS, root may do less than the folder's owner."""
        self.folder, self.uid = folder, uid

    def archive(self, name: str) -> Path:
        return self.folder / f"{name}.tar"

    def names(self) -> list[str]:
        """Quick: no content is read."""
        return sorted(path.stem for path in self.folder.glob("*.json") if self.archive(path.stem).is_file())

    def record(self, name: str) -> ArtifactRecord | None:
        """What is written of the artifact, whether or not it is true."""
        stored = as_user(self.uid, lambda: read_json(self.folder / f"{name}.json")) or {}
        if not isinstance(stored.get("sha256"), str) or not isinstance(stored.get("size"), int):
            return None
        record: ArtifactRecord = {"sha256": stored["sha256"], "size": stored["size"]}
        if "inputs" in stored:
            record["inputs"] = stored["inputs"]
        return record

    def verified(self, name: str) -> ArtifactRecord | None:
        record, archive = self.record(name), self.archive(name)
        whole = record and as_user(self.uid, lambda: archive.is_file() and sha256_of(archive) == record["sha256"])
        return record if whole else None

    def verified_archive(self, name: str) -> Path:
        if not self.verified(name):
            raise Problem("artifact_damaged", f"{name} is missing or damaged", "", "Run again.")
        return self.archive(name)

    @contextlib.contextmanager
    def turn_to_build(self, name: str, timeout: float) -> Iterator[None]:
        """Wait while another run builds this. The lock ends with its holder. Without flock, both build."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                with effective_user(self.uid):
                    handle = os.open(self.folder / f".{name}.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
                stack.callback(os.close, handle)
                deadline = time.monotonic() + timeout
                while not try_lock(handle) and time.monotonic() < deadline:
                    time.sleep(1)
            yield

    def take(self, name: str, source: Path, record: ArtifactRecord, source_uid: int | None = None) -> bool:
        """Copy a file in. False, with nothing changed, when it does not match the record's checksum."""

        def copy_in() -> bool:
            self.folder.mkdir(parents=True, exist_ok=True)
            with scratch(self.folder) as folder:
                partial = folder / name
                copy_from_user(source, partial, source_uid) if source_uid else shutil.copyfile(source, partial)
                return self.adopt(name, partial, record)

        return as_user(self.uid, copy_in)

    def adopt(self, name: str, file: Path, record: ArtifactRecord) -> bool:
        """Like take, for a file on this file system, which is moved."""
        if sha256_of(file) != record["sha256"]:
            return False
        file.chmod(0o644)
        flush(file)
        os.replace(file, self.archive(name))
        write_atomically(self.folder / f"{name}.json", json.dumps({**record, "format": FORMAT}, indent=1))
        return True


@lru_cache(maxsize=None)
def local_store(prefix: str) -> Store:
    return Store(Path(prefix, "artifacts"))
