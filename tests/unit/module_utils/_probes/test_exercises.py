import struct

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.exercises import (
    PATTERN_BYTES,
    PATTERN_STEP,
    pattern,
)


@pytest.mark.parametrize("seed", [0, 1, 0x12345678, 2**31 - 1])
def test_the_pattern_is_what_the_kernel_writes_for_every_size_of_seed(seed):
    words = [seed + place * PATTERN_STEP for place in range(PATTERN_BYTES // 4)]
    assert pattern(seed) == struct.pack(f"<{len(words)}I", *words)
