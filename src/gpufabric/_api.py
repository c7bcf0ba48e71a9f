"""The public calls: one for each playbook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._inputs import Inventory, Settings
from ._report import Report
from ._run import Options, run

if TYPE_CHECKING:
    from typing_extensions import Unpack
else:
    import typing

    # Python 3.10 lacks it, and only tools that evaluate annotations need it.
    Unpack = getattr(typing, "Unpack", None)


def plan(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Say what apply would build and change, and why. Changes nothing."""
    options["check"] = True
    return apply(inventory, settings, **options)


def apply(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Take the nodes to a working stack, and prove it."""
    return run("site", inventory, settings, options).report()


def verify(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Probe and diagnose the nodes. Changes nothing."""
    return run("verify", inventory, settings, options).report()


def prove(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Run real collectives on and between the nodes, and name the node that is at fault."""
    return run("prove", inventory, settings, options).report()


def fabric(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Send RDMA traffic between the nodes."""
    return run("fabric", inventory, settings, options).report()


def rollback(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Return the components named in gpufabric_components to their previous version."""
    return run("rollback", inventory, settings, options).report()


def uninstall(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Remove what gpufabric has added."""
    return run("uninstall", inventory, settings, options).report()


def reboot(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> Report:
    """Reboot the nodes that need it, a few at a time."""
    return run("reboot", inventory, settings, options).report()


def snapshot(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> list[str]:
    """Save the files that each node's facts come from, under gpufabric_report_dir. Returns their folders."""
    return run("snapshot", inventory, settings, options, keep_report=True).lines()


def bundle(inventory: Inventory, settings: Settings | None = None, **options: Unpack[Options]) -> list[str]:
    """Gather what the nodes need into the folder gpufabric_bundle. Returns the lines that the playbook prints."""
    return run("bundle", inventory, settings, options).lines()
