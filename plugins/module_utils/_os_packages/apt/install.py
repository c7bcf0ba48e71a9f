"""Install OS packages without ever touching the GPU driver, the toolkit or a vendor RDMA stack."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Sequence
from urllib.parse import unquote

from ..._base.durable import scratch
from ..._base.files import locked, trusted_folder
from ..._base.problem import Problem
from ..._base.process import Completed
from ..._fetch.bundle_items import all_delivered
from ..._runtime.context import Context
from ..added import added_packages, note_added
from .commands import apt_get, when_unlocked
from .dpkg import pending_triggers, unfinished_packages, was_interrupted
from .private_apt import private_apt
from .simulation import PROTECTED, forbidden, parse_simulation
from .systemd_reload import (
    archive_reloads,
    containers_at_risk,
    defer_reload,
    installed_that_reload,
    require_no_harmful_reload,
)
from .transaction import Transaction


def install(context: Context, wanted: Sequence[str], *options: str) -> Completed:
    with locked(trusted_folder(context.prefix), context.lock_timeout):
        if repair(context):
            options = (*options, "--fix-broken")
        return (_install_from_bundle if context.offline else _install_from_sources)(context, wanted, options)


def repair(context: Context) -> bool:
    """Finish or undo what a transaction of ours left part way. True if some of it is left for apt."""
    # Wait first: what is read or planned while another apt is at work says nothing about what ours will do.
    apt_get(context, "check")
    transaction = Transaction(context.prefix)
    ours = transaction.unfinished()
    if ours or was_interrupted():
        drivers = filter(PROTECTED.match, [*ours, *pending_triggers()])
        foreign = sorted({*drivers, *unfinished_packages().keys() - ours})
        if foreign or not transaction.is_open:
            raise _left_alone(foreign)
        action = "finishing an interrupted install of OS packages"
        context.require_idle(action)
        require_no_harmful_reload(context, action, ours)
        when_unlocked(context, ["dpkg", "--force-confold", "--configure", "--pending"])
        # Undoing a first install needs no archive, which may be gone.
        if stuck := sorted(transaction.unfinished() & transaction.new):
            when_unlocked(context, ["dpkg", "--force-remove-reinstreq", "--remove", *stuck])
    transaction.end_if_finished()
    return transaction.is_open


def _left_alone(foreign: list[str]) -> Problem:
    return Problem(
        "dpkg_interrupted",
        "dpkg was interrupted in work that is not gpufabric's, so it was left alone",
        f"unfinished: {', '.join(foreign)}" if foreign else "/var/lib/dpkg/updates is not empty",
        "Run dpkg --configure -a and apt-get --fix-broken install in a maintenance window, and run again.",
    )


def _install_from_sources(context: Context, wanted: Sequence[str], options: Sequence[str]) -> Completed:
    """Try with the package lists at hand, and once more with fresh ones."""
    outcome = _guarded_install(context, wanted, options)
    if outcome.rc == 0 or "Sub-process" in outcome.stderr:  # fresh lists do not help once dpkg has run
        return outcome
    refreshed = apt_get(context, "update")
    outcome = _guarded_install(context, wanted, options)
    return outcome._replace(stderr=refreshed.stderr + outcome.stderr)


def _install_from_bundle(context: Context, wanted: Sequence[str], options: Sequence[str]) -> Completed:
    with scratch(trusted_folder(context.prefix)) as folder:
        private = private_apt(folder, all_delivered(context.prefix, "debs"))
        refreshed = apt_get(context, *private, "update")
        outcome = refreshed if refreshed.rc else _guarded_install(context, wanted, [*private, *options])
    return outcome._replace(stderr=f"{outcome.stderr}E: the bundle was the only source\n") if outcome.rc else outcome


def _guarded_install(context: Context, wanted: Sequence[str], options: Sequence[str]) -> Completed:
    arguments = ["install", "--yes", "--reinstall", "--no-install-recommends", *options]
    apt_get(context, "check")  # another apt may have started since the lists were refreshed
    simulation = apt_get(context, *arguments, "--simulate", "--", *wanted)
    if simulation.rc != 0:
        return simulation
    operations = parse_simulation(simulation.stdout)
    harm = forbidden(operations)
    if harm:
        raise Problem(
            "apt_would_harm",
            "apt would touch a driver or remove a package, so it was not run",
            f"installing {', '.join(wanted)} would {', '.join(harm)}",
            "Make that change yourself in a maintenance window, or hold the packages, and run again.",
        )
    transaction = Transaction(context.prefix)
    # Whatever it installs, apt also runs the scripts of every package that is unfinished.
    ours = {*wanted, *transaction.unfinished(), *added_packages(context.prefix)}
    ours.update(one.package for one in operations if one.verb == "Inst")
    if foreign := sorted(unfinished_packages().keys() - ours):
        raise _left_alone(foreign)
    # Package scripts restart services, and dependencies may replace libraries that a job has loaded.
    context.require_idle("installing OS packages")
    if containers := containers_at_risk(context):
        fetched, reloading = _fetch_and_find_reloads(context, arguments, wanted)
        if fetched.rc != 0:
            return fetched
        reloading += installed_that_reload(one.package for one in operations)
        defer_reload("installing OS packages", reloading, containers)
    new = [one.package for one in operations if one.verb == "Inst" and not one.old_version]
    note_added(context.prefix, new)
    transaction.begin(new, [one.package for one in operations if one.old_version])
    arguments += ["--no-remove", "-o", "Dpkg::Options::=--force-confold", "--", *wanted]
    outcome = when_unlocked(context, ["apt-get", "-q", *arguments])
    transaction.end_if_finished()
    return outcome


def _fetch_and_find_reloads(
    context: Context, arguments: Sequence[str], wanted: Sequence[str]
) -> tuple[Completed, list[str]]:
    """The packages of an install whose archives would reload systemd."""
    with scratch(trusted_folder(context.prefix)) as folder:
        arguments = [*arguments, "-o", f"Dir::Cache::Archives={folder}"]
        listed = apt_get(context, *arguments, "--print-uris", "--", *wanted)
        fetched = listed if listed.rc else apt_get(context, *arguments, "--download-only", "--", *wanted)
        if fetched.rc != 0:
            return fetched, []
        reloading = []
        for uri, name in re.findall(r"^'(\S+)' (\S+) \d", listed.stdout, re.MULTILINE):
            # apt reads a local archive where it lies.
            deb = Path(unquote(uri[len("file:") :])) if uri.startswith("file:") else folder / name
            if archive_reloads(deb, folder / f"{name}.control"):
                reloading.append(name.partition("_")[0])
        return fetched, reloading
