"""Each GPU alone: a matrix product with a checked result, and its speed."""

from __future__ import annotations

import contextlib
import ctypes
import time

import torch
from prove_rank import Rank, require_equal

SIDE = 4096
SECONDS = 1.0
BATCH = 50
# NVML's bits. It has others, for an idle GPU and for clocks that someone has set.
THROTTLES = {
    0x4: "the power limit",
    0x8: "a hardware slowdown",
    0x20: "the temperature limit",
    0x40: "overheating",
    0x80: "the power brake",
}


def matrix_product(rank: Rank) -> dict[str, float]:
    rank.take_gpu()
    rank.note(doing="multiplied matrices")
    # Factors of -1, 0 and 1 keep every sum a whole number that float16 holds exactly.
    random = torch.Generator(rank.device).manual_seed(rank.rank)
    left, right = (torch.randint(-1, 2, (SIDE, SIDE), generator=random, device=rank.device).half() for _side in "lr")
    first = left @ right
    # The CPU checks it: a wrong value anywhere changes its row's product with this vector.
    vector = torch.arange(1, SIDE + 1, dtype=torch.float64)
    expected = left.cpu().double() @ (right.cpu().double() @ vector)
    require_equal("the matrix product, summed by rows,", first.cpu().double() @ vector, expected)

    product, count, seconds, reasons = torch.empty_like(first), 0, 0.0, 0
    while seconds < SECONDS:
        started = time.perf_counter()
        for _turn in range(BATCH):
            torch.matmul(left, right, out=product)
        rank.synchronize()
        count, seconds = count + BATCH, seconds + time.perf_counter() - started
        reasons |= _throttle_reasons(rank.uuid)
        require_equal("a repeat of the matrix product", product, first)
    rank.note(clues=[f"throttled by {reason}" for bit, reason in THROTTLES.items() if reasons & bit])
    return {"tflops": 2 * SIDE**3 * count / seconds / 1e12}


def _throttle_reasons(uuid: str) -> int:
    """0 where NVML cannot tell, as on AMD GPUs."""
    device, reasons = ctypes.c_void_p(), ctypes.c_ulonglong()
    with contextlib.suppress(OSError, AttributeError):
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        if not nvml.nvmlInit_v2() and not nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(device)):
            nvml.nvmlDeviceGetCurrentClocksThrottleReasons(device, ctypes.byref(reasons))
    return reasons.value
