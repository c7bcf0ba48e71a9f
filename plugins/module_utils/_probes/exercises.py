"""The probe's child: moves bytes with a vendor's runtime, and tells whether they arrived."""

from __future__ import annotations

import array
import os
import time
from functools import lru_cache

from .._gpu.cuda import Cuda, CudaError
from .._gpu.hip import Hip
from .records import Outcome, Status

PATTERN_BYTES = 256 * 1024
PATTERN_STEP = 32749  # flips high and low bits, yet a pattern that starts below 2**31 stays within 32 bits
BUFFER_BYTES = 16 * 1024 * 1024
TIMED_LAUNCHES = 8


class Result(Outcome, total=False):
    """Of one exercise."""

    can_access: bool
    gb_per_s: float
    handle: str
    call: str
    code: int


def outcome(status: Status, detail: str | None = None) -> Result:
    return {"status": status, "detail": detail}


def new_seed() -> int:
    """A pattern's first word. It is random, so that what an earlier write left behind cannot pass."""
    return int.from_bytes(os.urandom(4), "little") >> 1


def pattern(seed: int) -> bytes:
    """The words seed, seed + PATTERN_STEP and so on. As one number, since no word carries, it takes one addition."""
    seeds = int.from_bytes(seed.to_bytes(4, "little") * (PATTERN_BYTES // 4), "little")
    return (_steps() + seeds).to_bytes(PATTERN_BYTES, "little")


@lru_cache(maxsize=1)
def _steps() -> int:
    return int.from_bytes(array.array("I", range(0, PATTERN_STEP * PATTERN_BYTES // 4, PATTERN_STEP)), "little")


class Exercises:
    def __init__(self, runtime: Cuda | Hip) -> None:
        self._runtime = runtime
        self._buffers: dict[str, int] = {}
        self.load = runtime.load
        self.initialize = runtime.initialize
        self.use = runtime.use

    def ask(self, source: str, target: str) -> Result:
        if self._runtime.can_access(source, target):
            return {**outcome("not_tested"), "can_access": True}
        return {**outcome("no_access"), "can_access": False}

    def write_own(self, gpu: str) -> Result:
        return self._write(gpu, gpu)

    def write_peer(self, source: str, target: str) -> Result:
        self._buffer(target)
        self._runtime.use(source)
        self._runtime.enable_peer(target)
        result = self._write(source, target)
        self._runtime.use(source)
        if result["status"] == "ok":
            result["gb_per_s"] = self._bandwidth(self._buffers[target])
        self._runtime.disable_peer(target)  # without NVSwitch, a GPU holds at most eight peers
        return result

    def lend(self, gpu: str, seed: int) -> Result:
        """Fill a buffer and export it to another process."""
        address = self._buffer(gpu)
        self._runtime.fill(address, PATTERN_BYTES, seed, PATTERN_STEP)
        self._runtime.synchronize()
        return {**outcome("ok"), "handle": self._runtime.export_memory(address).hex()}

    def borrow(self, gpu: str, handle: str, seed: int, reply_seed: int) -> Result:
        """Read what the lender wrote, and write a reply."""
        self._runtime.use(gpu)
        address = self._runtime.open_memory(bytes.fromhex(handle))
        result = self._compare(address, seed)
        self._runtime.write(address, pattern(reply_seed))
        self._runtime.synchronize()
        self._runtime.close_memory(address)
        return result

    def read_back(self, gpu: str, seed: int) -> Result:
        """The owner reads, so the path under test does not vouch for itself."""
        return self._compare(self._buffer(gpu), seed)

    def ask_multicast(self, gpu: str) -> Result:
        return outcome("ok" if isinstance(self._runtime, Cuda) and self._runtime.has_multicast(gpu) else "no_access")

    def bind_multicast(self, gpus: list[str]) -> Result:
        if not isinstance(self._runtime, Cuda):
            return outcome("no_access")
        try:
            self._runtime.bind_multicast(gpus)
        except CudaError as error:
            return {**outcome("failed", str(error)), "call": error.call, "code": error.code}
        return outcome("ok")

    def _buffer(self, gpu: str) -> int:
        self._runtime.use(gpu)
        if gpu not in self._buffers:
            self._buffers[gpu] = self._runtime.allocate(BUFFER_BYTES)
        return self._buffers[gpu]

    def _write(self, source: str, target: str) -> Result:
        address, seed = self._buffer(target), new_seed()
        self._runtime.use(source)
        self._runtime.fill(address, PATTERN_BYTES, seed, PATTERN_STEP)
        self._runtime.synchronize()
        return self.read_back(target, seed)

    def _compare(self, address: int, seed: int) -> Result:
        found, expected = self._runtime.read(address, PATTERN_BYTES), pattern(seed)
        if found == expected:
            return outcome("ok")
        wrong = sum(word != wanted for word, wanted in zip(array.array("I", found), array.array("I", expected)))
        return outcome("dropped", f"{wrong} of {PATTERN_BYTES // 4} words did not arrive")

    def _bandwidth(self, address: int) -> float:
        seed = new_seed()
        self._runtime.fill(address, BUFFER_BYTES, seed, PATTERN_STEP)  # the first pass is slow, so it is not timed
        self._runtime.synchronize()
        start = time.perf_counter()
        for _launch in range(TIMED_LAUNCHES):
            self._runtime.fill(address, BUFFER_BYTES, seed, PATTERN_STEP)
        self._runtime.synchronize()
        return round(TIMED_LAUNCHES * BUFFER_BYTES / (time.perf_counter() - start) / 1e9, 1)
