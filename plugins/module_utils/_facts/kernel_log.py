"""The GPUs' and NVSwitches' faults in the kernel's log, which covers this boot until it wraps."""

from __future__ import annotations

import errno
import os
import re
import time
from typing import Iterable, Iterator, NamedTuple

from .._gpu.xid import Xid, parse_xid

KMSG = "/dev/kmsg"
_LONGEST_RECORD = 8192
# From its start, since users choose what stands in other messages, such as the name of a program that crashed.
_RECORD = re.compile(rb"^\d+,(\d{1,20}),(\d{1,20}),[^;\n]*;((?:NVRM: |nvidia-nvswitch).*)", re.MULTILINE)
_DRIVER_LOADS = "NVRM: loading NVIDIA"


class KernelEvent(NamedTuple):
    sequence: int
    age: float  # in seconds
    xid: Xid | None  # None stands for a load of the driver, which starts every GPU afresh


def read_kernel_log(path: str = KMSG) -> list[KernelEvent]:
    """Raises OSError. Reading takes nothing away from other readers."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return list(events_in(_records(descriptor), time.monotonic()))
    finally:
        os.close(descriptor)


def events_in(records: Iterable[bytes], uptime: float) -> Iterator[KernelEvent]:
    for record in filter(None, map(_RECORD.match, records)):
        message = record[3].decode(errors="replace").replace("\\x0a", " ")
        if (xid := parse_xid(message)) or message.startswith(_DRIVER_LOADS):
            yield KernelEvent(int(record[1]), max(uptime - int(record[2]) / 1e6, 0), xid)


def _records(descriptor: int) -> Iterator[bytes]:
    rest = b""
    while True:
        try:
            chunk = os.read(descriptor, _LONGEST_RECORD)
        except OSError as error:
            if error.errno == errno.EPIPE:  # the kernel has overwritten the next record
                continue
            if error.errno != errno.EAGAIN:
                raise
            chunk = b""
        if not chunk:
            return
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
