"""Run apt and dpkg unattended, and wait for their lock."""

from __future__ import annotations

import os
import re
import tempfile
import time
from typing import Callable, Sequence

from ..._base.problem import Problem
from ..._base.process import Completed, run
from ..._runtime.context import Context
from .dpkg import held_packages

# needrestart would restart services, the scheduler's among them.
UNATTENDED = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "APT_LISTCHANGES_FRONTEND": "none"}
_LOCKED = re.compile(r"Could not get lock|Unable to (lock|acquire)|lock was locked by|is locked by another")
_LONGEST_TRANSACTION = 3600


def apt_get(context: Context, *arguments: str) -> Completed:
    return when_unlocked(context, ["apt-get", "-q", *arguments], _run_piped)


def _run_piped(argv: list[str]) -> Completed:
    return run(argv, env=UNATTENDED, timeout=_LONGEST_TRANSACTION)


def _run_to_the_end(argv: list[str]) -> Completed:
    """A pipe would break, and end dpkg part way, when a lost connection takes this process with it."""
    # In memory, since the disk may fill. Pythons built for an old glibc, as conda's are, lack os.memfd_create.
    with tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as log:
        outcome = run(argv, env=UNATTENDED, timeout=_LONGEST_TRANSACTION, log=log)
        log.seek(0)
        return outcome._replace(stderr=log.read().decode(errors="replace") + outcome.stderr)


def when_unlocked(
    context: Context, argv: list[str], start: Callable[[list[str]], Completed] = _run_to_the_end
) -> Completed:
    # apt's own DPkg::Lock::Timeout does not cover the locks on the lists and the download folder.
    deadline = time.monotonic() + context.lock_timeout
    while True:
        outcome = start(argv)
        if outcome.rc == 0 or not _LOCKED.search(outcome.stderr) or "Permission denied" in outcome.stderr:
            return outcome
        if time.monotonic() > deadline:
            raise Problem(
                "apt_locked",
                f"another program held the package lock for {context.lock_timeout} s",
                next(filter(_LOCKED.search, outcome.stderr.splitlines())),
                "Let it finish, or raise gpufabric_lock_timeout.",
            )
        time.sleep(1)


def apt_failure(wanted: Sequence[str], outcome: Completed) -> Problem:
    lines = (outcome.stdout + outcome.stderr).splitlines()
    causes = [line.strip() for line in lines if re.match(r"E: |Err|dpkg: error|\s.*(Depends|Conflicts|Breaks):", line)]
    evidence = "\n".join(causes[:8]) or outcome.last_line
    remedy = "Repair the node's package sources, or install these packages yourself, and run again."
    if held := " ".join(_held_in_the_way(outcome, causes)):
        evidence = f"on hold: {held}\n{evidence}"
        remedy = f"Run apt-mark unhold {held}, or install versions that fit the hold yourself, and run again."
    return Problem("apt_failed", f"apt could not install {', '.join(wanted)}", evidence, remedy)


def _held_in_the_way(outcome: Completed, causes: list[str]) -> list[str]:
    """Only those that apt names: many nodes hold their driver and their kernel."""
    changed = re.findall(r"held packages.*:\n((?: .*\n)+)", outcome.stdout)
    unmet = [line for line in causes if re.search("(Depends|Conflicts|Breaks):", line)]
    return sorted(held_packages().intersection(re.findall(r"[\w.+-]+", " ".join([*changed, *unmet]))))
