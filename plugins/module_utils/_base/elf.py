"""What a shared library links and which GPU code it holds, read without binutils or cuobjdump."""

from __future__ import annotations

import mmap
import re
import struct
from pathlib import Path
from typing import Iterator, NamedTuple

from .problem import Problem

NVSHMEM_LIBRARY = "libnvshmem_host.so.3"
_NEEDED, _RPATH, _RUNPATH = 1, 15, 29
_FATBIN_MAGIC = 0xBA55ED50
_PTX, _CUBIN = 1, 2


class Library(NamedTuple):
    needed: list[str]
    search_path: list[str]
    cubins: set[int]  # 90 stands for sm_90
    ptx: set[int]

    def runs_on(self, arch: int) -> bool:
        same_family = any(code // 10 == arch // 10 and code <= arch for code in self.cubins)
        return same_family or any(code <= arch for code in self.ptx)


def read_library(path: Path) -> Library:
    try:
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:6] != b"\x7fELF\x02\x01":
                raise ValueError("it is no 64-bit ELF file")
            return _parse(data)
    except (ValueError, OverflowError, struct.error, LookupError) as error:
        remedy = "Use another copy of the wheel or archive that it came in, or build it again."
        raise Problem("library_damaged", f"{path.name} is no usable library", str(error), remedy) from error


def require_no_build_folder(path: Path, library: Library) -> None:
    # Only paths count that are sure to be gone; the load test does not see this on the node that built it.
    scratch = [folder for folder in library.search_path if re.search(r"/work-[^/]+/tree/", folder)]
    if scratch:
        summary = f"{path.name} looks for libraries in its build folder"
        raise Problem("depends_on_build_folder", summary, scratch[0], "Make its build use $ORIGIN in the rpath.")


def _parse(data: mmap.mmap) -> Library:
    def text(offset: int) -> str:
        return data[offset : data.find(b"\0", offset)].decode(errors="replace")

    (table,) = struct.unpack_from("<Q", data, 0x28)
    entry_size, count, names = struct.unpack_from("<HHH", data, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", data, table + index * entry_size) for index in range(count)]
    sections = {text(headers[names][1] + name): (start, size) for name, start, size in headers}
    start, size = sections[".dynamic"]
    dynamic = list(struct.iter_unpack("<qQ", data[start : start + size]))
    strings = sections[".dynstr"][0]
    paths = [text(strings + value) for tag, value in dynamic if tag in (_RPATH, _RUNPATH)]
    # Only .nv_fatbin is loaded; the relocatable code beside it may be for archs that the device link left out.
    images = list(_gpu_images(data, *sections.get(".nv_fatbin", (0, 0))))
    return Library(
        needed=[text(strings + value) for tag, value in dynamic if tag == _NEEDED],
        search_path=[folder for path in paths for folder in path.split(":")],
        cubins={arch for kind, arch in images if kind == _CUBIN},
        ptx={arch for kind, arch in images if kind == _PTX},
    )


def _gpu_images(data: mmap.mmap, start: int, size: int) -> Iterator[tuple[int, int]]:
    magic = struct.pack("<I", _FATBIN_MAGIC)
    position = data.find(magic, start, start + size)
    while position >= 0:
        header_size, content_size = struct.unpack_from("<6xHQ", data, position)
        position += max(header_size, 16)
        end = position + content_size
        while position < end:
            kind, entry_size, image_size, arch = struct.unpack_from("<H2xIQ12xI", data, position)
            yield kind, arch
            position += max(entry_size + image_size, 1)
        position = data.find(magic, end, start + size)
