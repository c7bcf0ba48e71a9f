"""The findings about the health check itself."""

from __future__ import annotations

from ..._checks.entry import by_id, failure

ENTRIES = by_id(
    failure(
        "health_check_failed",
        "gpufabric-health, or its timer, does not run on the node",
        "Read the evidence. The program needs Python 3.8 or later as /usr/bin/python3.",
    ),
    failure(
        "health_check_in_use",
        "gpufabric-health is Slurm's Prolog or Epilog, so it is not removed",
        "Take it out of slurm.conf, run scontrol reconfigure, and run again.",
    ),
)
