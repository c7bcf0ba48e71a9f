import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.sieve import LONGEST_LINE, Sieve
from hypothesis import given
from hypothesis import strategies as st

TEXTS = ("NCCL WARN", "exitcode: -9")


def found(*blocks):
    return [(number, line) for number, line, texts in Sieve(TEXTS).lines(blocks) if any(t in line for t in texts)]


@given(st.lists(st.sampled_from([*TEXTS, "\n", "\n", "é", "beef 12", "exitcode: -6"]), max_size=40), st.integers(1, 50))
def test_it_finds_what_a_plain_search_finds_wherever_the_blocks_end(pieces, size):
    log = "".join(pieces)
    data = log.encode()
    plain = [(number, line) for number, line in enumerate(log.split("\n"), 1) if any(t in line for t in TEXTS)]
    assert found(*(data[at : at + size] for at in range(0, len(data), size))) == plain


@pytest.mark.parametrize(
    "data",
    [
        b"a\r\nNCCL WARN x\r\n",
        b"a\n 10%|#\r 20%|##\rNCCL WARN x\r 30%\n",
        b"\xff\xc3\n\x1b[1;31mNCCL \x1b[0mWARN\x1b]0;title\x07 x\x1b[K",
        b"a\n\0\0\0\0NCCL WARN x",
        "a\nNCCL WARN x\n".encode("utf-16"),
    ],
)
def test_forms_of_text(data):
    assert found(data) == [(2, "NCCL WARN x")]


def test_a_line_without_end_keeps_its_prefix_and_its_text():
    first, *_overlap, last = found(b"[rank3]: " + b"x" * 9000 + b"NCCL WARN a" + b"x" * 9000 + b"NCCL", b" WARN b")
    assert (first[1][:9], "NCCL WARN a" in first[1], len(first[1]) <= LONGEST_LINE) == ("[rank3]: ", True, True)
    assert (last[0], last[1][-11:]) == (1, "NCCL WARN b")
