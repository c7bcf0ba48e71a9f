"""Where the job environment's files are."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

LIMITS = Path("/etc/security/limits.d/90-gpufabric.conf")
PROFILE = Path("/etc/profile.d/gpufabric.sh")


@lru_cache(maxsize=None)
def written(prefix: str) -> tuple[Path, ...]:
    own = ("env.sh", "libexec/slurm-task-prolog", "bin/gpufabric-run", "job.env")
    return (*(Path(prefix, name) for name in own), PROFILE, LIMITS)


def written_for_environment(home: str) -> tuple[Path, ...]:
    return tuple(Path(home, name) for name in ("env.sh", "job.env", "programs"))
