"""A first run whose three builds each take five minutes."""

from bench.default_fleet import DefaultFleet
from bench.figure import ratio
from bench.metered_lab import MeteredLab

NODES, BUILD_SECONDS = 4, 300


def measure(_wanted):
    with MeteredLab() as lab:
        cost = DefaultFleet(lab, BUILD_SECONDS).grow(NODES)
        yield ratio("first_run_vs_longest_build", cost.wall, BUILD_SECONDS, "s", target=1.5)
        yield ratio("first_run_vs_longest_chain", cost.wall, 2 * BUILD_SECONDS, "s")  # MSCCL++ links GDRCopy
