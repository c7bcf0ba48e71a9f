"""Remove the OS packages that gpufabric added, as far as nothing else needs them."""

from __future__ import annotations

from typing import Iterable

from .._os_packages.added import added_packages, forget_added
from .._os_packages.manager import package_manager
from .outcome import Outcome


def remove_packages(outcome: Outcome, wanted: Iterable[str], in_use: Iterable[str]) -> set[str]:
    """in_use has the packages of the components that stay. Returns those that go."""
    context, manager = outcome.context, package_manager(outcome.context)
    if manager.finish_interrupted():
        outcome.note("the package manager", "interrupted\n", "finished\n")
    ours = added_packages(context.prefix).intersection(wanted) - outcome.gone
    plan = manager.plan_removal(ours, set(in_use))
    outcome.kept.update({f"the package {name}": why for name, why in plan.staying.items()})
    outcome.kept.update({f"the configuration of {name}": "it was edited" for name in plan.edited})
    manager.remove(plan, outcome.gone)
    if plan.going:
        outcome.note("OS packages", "".join(f"{name}\n" for name in plan.going), "")
    if not context.check_mode:
        forget_added(context.prefix, ours - set(plan.staying))
    outcome.gone.update(plan.going)
    return set(plan.going)
