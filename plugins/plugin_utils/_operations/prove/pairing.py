"""The rounds that are fixed beforehand. A pair is a client, which writes, and a server."""

from __future__ import annotations

from collections.abc import Sequence

RING_ROUNDS = 3
MOST_FOR_ALL_PAIRS = 32


def round_count(nodes: int, all_pairs: bool) -> int:
    if all_pairs:
        return 2 * (nodes - 1 + nodes % 2)
    return RING_ROUNDS


def pairs_of_round(hosts: Sequence[str], number: int, all_pairs: bool) -> list[tuple[str, str]]:
    """number counts from 0. No host is in two pairs."""
    if len(hosts) < 2 or number >= round_count(len(hosts), all_pairs):
        return []
    return _tournament(hosts, number) if all_pairs else _ring(hosts, number)


def _ring(hosts: Sequence[str], number: int) -> list[tuple[str, str]]:
    """Each host writes to the next. The pair that closes an odd ring needs a round of its own."""
    last = len(hosts) - 1
    turn = [2 if index == last and last % 2 == 0 else index % 2 for index in range(len(hosts))]
    return [(host, hosts[(index + 1) % len(hosts)]) for index, host in enumerate(hosts) if turn[index] == number]


def _tournament(hosts: Sequence[str], number: int) -> list[tuple[str, str]]:
    """A round robin: one seat stays and the others turn. Each round is played in both directions."""
    turn, back = divmod(number, 2)
    first, *others = [*hosts, *[""] * (len(hosts) % 2)]
    seats = [first, *others[turn:], *others[:turn]]
    facing = zip(seats[: len(seats) // 2], reversed(seats), strict=False)
    return [(right, left) if back else (left, right) for left, right in facing if left and right]
