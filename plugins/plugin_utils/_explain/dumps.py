"""Read one rank's dump of torch's flight recorder."""

from __future__ import annotations

import io
import json
import os
import pickle
import pickletools
import re
from collections.abc import Iterable
from typing import NoReturn, TypedDict

from .._model.validation import validated
from .records import Unreadable

LARGEST_DUMP = 16 << 20
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s{0,9}\{\s{0,9}"(?:comm_lib_version|entries|nccl_\w{1,20}|pg_config|version)"')
_RANK = re.compile(r"(?<!\d)(\d{1,6})(?:\.[a-z]{1,8}){0,2}$")


class _Optional(TypedDict, total=False):
    is_p2p: bool
    retired: bool  # the watchdog has seen it end well
    input_sizes: list[list[int]]
    input_dtypes: list[str]


class Collective(_Optional):
    process_group: object  # its name and its description, as a tuple or a list
    collective_seq_id: int
    profiling_name: str
    state: str


class _Group(TypedDict):
    ranks: str


class Dump(TypedDict):
    entries: list[Collective]
    pg_config: dict[str, _Group]


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("it names Python code, which is never loaded")


def is_dump(start: bytes) -> bool:
    return bool(_PICKLE.match(start) or _JSON.match(start)) and (b"pg_config" in start or b"collective_seq_id" in start)


def rank_of(path: str) -> int:
    """A dump does not say whose it is."""
    if found := _RANK.search(os.path.basename(path)):
        return int(found[1])
    raise Unreadable("it is a flight-recorder dump, and its name does not end in its rank, as trace_12 does")


def read_dump(blocks: Iterable[bytes]) -> Dump:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > LARGEST_DUMP:
            raise Unreadable(f"it is a flight-recorder dump of more than {LARGEST_DUMP >> 20} MiB")
    try:
        loaded = _unpickled(bytes(data)) if _PICKLE.match(data) else json.loads(data)
        return validated(Dump, {"entries": [], **loaded})  # a rank that ran no collective has no entries
    except Exception as error:  # pickle raises whatever its opcodes run into
        raise Unreadable(f"it is no sound flight-recorder dump: {str(error)[:200]}") from None


def _unpickled(data: bytes) -> dict[str, object]:
    # The loader sets memory aside for a length or a memo's index before it checks either. genops checks the lengths.
    for opcode, argument, _position in pickletools.genops(data):
        if opcode.name in ("PUT", "LONG_BINPUT") and (argument or 0) > len(data):
            raise pickle.UnpicklingError("an index is larger than the file")
    return _DataOnly(io.BytesIO(data)).load()
