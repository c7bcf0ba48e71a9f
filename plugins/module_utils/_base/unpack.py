"""Unpack tar and zip files so that nothing lands outside the folder, and nothing keeps a foreign owner."""

from __future__ import annotations

import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from .problem import Problem

LARGEST_CONTENT = 64 << 30


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    writer = _Writer(archive, folder.resolve())
    try:
        with archive.open("rb") as stream:
            is_zip = stream.read(4) == b"PK\x03\x04"
        (_unzip if is_zip else _untar)(archive, writer)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise writer.refusal(f"it is no readable tar or zip file: {error}") from error


def top_folder(folder: Path) -> Path:
    """The single folder that an archive wraps its content in, or else folder itself."""
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink() else folder


class _Writer:
    def __init__(self, archive: Path, root: Path) -> None:
        self.archive, self.root, self.size = archive, root, 0

    def refusal(self, evidence: str) -> Problem:
        return Problem(
            "bad_archive",
            "an archive cannot be unpacked",
            evidence,
            "Check that its address or path names a whole tar or zip archive.",
        )

    def inside(self, name: str) -> Path:
        path = (self.root / name).resolve()
        if path != self.root and self.root not in path.parents:
            raise self.refusal(f"{name} lies outside the archive's folder")
        return path

    def file(self, name: str, content: IO[bytes], size: int, mode: int) -> None:
        self.size += size
        if self.size > LARGEST_CONTENT:
            raise self.refusal(f"it holds more than {LARGEST_CONTENT >> 30} GiB")
        path = self.inside(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as stream:
            shutil.copyfileobj(content, stream, 1 << 20)
        path.chmod(0o755 if mode & 0o100 else 0o644)

    def link(self, name: str, target: str) -> None:
        parent = self.inside(os.path.dirname(name))
        self.inside(str(parent / target))
        parent.mkdir(parents=True, exist_ok=True)
        (parent / os.path.basename(name)).symlink_to(target)


def _untar(archive: Path, writer: _Writer) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isdir():
                writer.inside(member.name).mkdir(parents=True, exist_ok=True)
            elif member.issym():
                writer.link(member.name, member.linkname)
            elif content := tar.extractfile(member):
                writer.file(member.name, content, member.size, member.mode)


def _unzip(archive: Path, writer: _Writer) -> None:
    with zipfile.ZipFile(archive) as bundle:
        for member in bundle.infolist():
            if not member.is_dir():
                with bundle.open(member) as content:
                    writer.file(member.filename, content, member.file_size, member.external_attr >> 16)
