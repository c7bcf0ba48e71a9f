"""Drain this node in Slurm, and take back only a drain of our own."""

from __future__ import annotations

import re

from ..._base.process import run
from .records import HEALTHY, PROBLEM, Health

MARK = "gpufabric-health: "
_LONGEST_REASON = 240
_TIMEOUT = 15
# Someone, or Slurm itself, has more in mind for the node than our drain.
_OTHERS_STATES = {"DOWN", "FAIL", "FAILING", "MAINT", "MAINTENANCE", "REBOOT_REQUESTED", "REBOOT_ISSUED", "INVALID_REG"}


def tell_slurm(scontrol: str, node: str, health: Health) -> str:
    """Returns what was done, or why not, in words. Empty if there was nothing to do."""
    if health["code"] not in (HEALTHY, PROBLEM):
        return ""
    shown = run([scontrol, "show", "node", node], timeout=_TIMEOUT)
    if shown.rc:
        return f"Slurm was not told: {shown.last_line}"
    change, told = decide(shown.stdout, health)
    if change and (outcome := run([scontrol, "update", f"NodeName={node}", *change], timeout=_TIMEOUT)).rc:
        return f"Slurm was not told: {outcome.last_line}"
    return told


def decide(shown: str, health: Health) -> tuple[list[str], str]:
    """The arguments for scontrol update, from what scontrol shows of the node; and the same in words."""
    state = re.search(r"^\s*State=(\S+)", shown, re.MULTILINE)
    if not state:
        return [], "Slurm was not told: scontrol shows no state"
    states = set(re.findall(r"[A-Z_]+", state[1]))
    # Slurm adds who gave the reason, and when.
    given = re.search(r"^\s*Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?\s*$", shown, re.MULTILINE)
    reason = given[1] if given else ""
    ours = reason.startswith(MARK)
    if states & _OTHERS_STATES or (not ours and (reason or "DRAIN" in states)):
        return [], "Slurm's state for the node is someone else's, and stays" if health["code"] == PROBLEM else ""
    if health["code"] == HEALTHY:
        # Unlike RESUME, UNDRAIN changes nothing else.
        return (["State=UNDRAIN"], "The node is back in service") if ours and "DRAIN" in states else ([], "")
    wanted = (MARK + health["message"].replace('"', "'"))[:_LONGEST_REASON].rstrip()
    same = wanted == reason and "DRAIN" in states
    return [] if same else ["State=DRAIN", f"Reason={wanted}"], "The node is drained"
