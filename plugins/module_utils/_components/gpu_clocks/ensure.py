"""Set the clocks now, and keep the program and the unit that set them at each boot."""

from __future__ import annotations

from ..._base.problem import Problem
from ..._runtime.changes import Changes
from ..._runtime.context import Context
from . import apply, decide
from .boot import install_boot_program, remove_boot_program
from .restore import remember


def ensure_clocks(
    context: Context, persistence: bool, graphics: str, memory: str, at_boot: bool | None
) -> dict[str, object]:
    try:
        wish = decide.Wish(persistence, decide.parse_clock("graphics", graphics), decide.parse_clock("memory", memory))
    except ValueError as error:
        remedy = "nvidia-smi -q -d SUPPORTED_CLOCKS lists the MHz that the GPUs offer."
        raise Problem("bad_setting", str(error), "", remedy) from error
    changes, gpus = Changes(context), apply.read_gpus(context.prefix)
    todo = decide.actions(wish, gpus, retry_denied=not context.check_mode)
    done = [(change.subject, change.before, change.after) for change in todo]
    if todo:
        context.require_idle("setting the GPUs' clocks")
        if not context.check_mode:
            remember(context.prefix, todo)
            done = apply.set_clocks(context.prefix, wish, gpus)
    for subject, before, after in done:
        changes.note(subject, f"{before}\n", f"{after}\n")
    if at_boot:
        install_boot_program(changes, wish)
    elif at_boot is False:
        remove_boot_program(changes)
    findings = decide.findings(wish, gpus)
    warnings = [f"{each['summary']} ({each['evidence']})" for each in findings if each["severity"] == "warning"]
    changed = [f"{subject}: {after}" for subject, _before, after in done]
    return {**changes.result(), "clock_changes": changed, "findings": findings, "msg": "; ".join(warnings)}
