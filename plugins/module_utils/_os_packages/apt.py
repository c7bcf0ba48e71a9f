"""Install OS packages without ever touching the GPU driver, the toolkit or a vendor RDMA stack."""

from __future__ import annotations

import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence
from urllib.parse import unquote

from .._base.durable import scratch
from .._base.files import locked, trusted_folder
from .._base.problem import Problem
from .._base.process import Completed, run
from .._fetch.bundle_items import all_delivered
from .._runtime.context import Context
from .added import note_added
from .dpkg import installed_versions, lost_files, pending_triggers, unfinished_packages, was_interrupted
from .private_apt import private_apt
from .systemd_reload import (
    archive_reloads,
    containers_at_risk,
    defer_reload,
    installed_that_reload,
    require_no_harmful_reload,
)
from .transaction import Transaction

PROTECTED = re.compile(
    # Ubuntu's kernels for DGX and Grace have the flavour nvidia, and their headers are no driver.
    r"(?!linux-headers-|linux-nvidia(-[\w.]+)*-headers-)"
    r"((lib)?(nvidia|cuda|nvcuvid|nvoptix)|.*-nvidia(-|$)|amdgpu|(amd)?rocm|hip-|hsa-|mlnx-|doca-|efa(-|$)|linux-image-)"
)
# Not the driver, and Open MPI depends on it; but one that is installed may be tied to the driver's version.
_KEEP_AS_INSTALLED = "libxnvctrl0"
# needrestart would restart services, the scheduler's among them.
UNATTENDED = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "APT_LISTCHANGES_FRONTEND": "none"}
_ACTION = re.compile(r"^(Inst|Remv|Purg|Conf) ([^\s:]+)\S*(?: \[([^\]]*)\])?", re.MULTILINE)
_LOCKED = re.compile(r"Could not get lock|Unable to (lock|acquire)|lock was locked by|is locked by another")
_LONGEST_TRANSACTION = 3600


class Action(NamedTuple):
    verb: str
    package: str
    old_version: str


def ensure_packages(context: Context, names: list[str]) -> dict[str, Any]:
    """Install what is missing, and reinstall what has lost files. With nothing to do, apt is not even started."""
    repaired = bool(names) and context.manage_system and Transaction(context.prefix).is_open
    if repaired and not context.check_mode:
        with locked(trusted_folder(context.prefix), context.lock_timeout):
            _repair(context)
    installed = installed_versions()
    missing = [name for name in names if name not in installed]
    damaged = sorted(lost_files(set(names) - set(missing)))
    wanted = missing + damaged
    result = {"changed": bool(wanted) or repaired, "installed": missing, "reinstalled": damaged}
    if not wanted:
        return result
    if not context.manage_system:
        raise Problem(
            "packages_missing",
            "OS packages are missing, and gpufabric_manage_system is false",
            ", ".join(wanted),
            f"Run: apt-get install --reinstall {' '.join(wanted)}",
        )
    if not context.check_mode:
        outcome = install(context, wanted)
        # apt also fails for packages that are none of ours, so the database has the last word.
        if set(names) - set(installed_versions()) or lost_files(damaged):
            raise apt_failure(wanted, outcome)
    return {**result, "diff": {"before": "", "after": "".join(f"{name}\n" for name in wanted)}}


def install(context: Context, wanted: Sequence[str], *options: str) -> Completed:
    with locked(trusted_folder(context.prefix), context.lock_timeout):
        if _repair(context):
            options = (*options, "--fix-broken")
        return (_install_from_bundle if context.offline else _install_from_sources)(context, wanted, options)


def _repair(context: Context) -> bool:
    """Finish or undo what a transaction of ours left part way. True if some of it is left for apt."""
    # Wait first: what is read or planned while another apt is at work says nothing about what ours will do.
    apt_get(context, "check")
    transaction = Transaction(context.prefix)
    ours = transaction.unfinished()
    if ours or was_interrupted():
        drivers = filter(PROTECTED.match, [*ours, *pending_triggers()])
        foreign = sorted({*drivers, *unfinished_packages().keys() - ours})
        if foreign or not transaction.is_open:
            raise Problem(
                "dpkg_interrupted",
                "dpkg was interrupted in work that is not gpufabric's, so it was left alone",
                f"unfinished: {', '.join(foreign)}" if foreign else "/var/lib/dpkg/updates is not empty",
                "Run dpkg --configure -a and apt-get --fix-broken install in a maintenance window, and run again.",
            )
        action = "finishing an interrupted install of OS packages"
        context.require_idle(action)
        require_no_harmful_reload(context, action, ours)
        _when_unlocked(context, ["dpkg", "--force-confold", "--configure", "--pending"])
        # Undoing a first install needs no archive, which may be gone.
        if stuck := sorted(transaction.unfinished() & transaction.new):
            _when_unlocked(context, ["dpkg", "--force-remove-reinstreq", "--remove", *stuck])
    transaction.end_if_finished()
    return transaction.is_open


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


def parse_simulation(output: str) -> list[Action]:
    return [Action(*match) for match in _ACTION.findall(output)]


def forbidden(actions: Sequence[Action]) -> list[str]:
    verbs = {"Inst": "install or change", "Conf": "configure", "Remv": "remove", "Purg": "remove"}
    harmful = {a.package: a for a in reversed(actions) if _is_harmful(a)}
    return [f"{verbs[action.verb]} {name}" for name, action in sorted(harmful.items())]


def _is_harmful(action: Action) -> bool:
    # MLNX_OFED and DOCA reuse the distribution's package names, and mark only the version.
    changes_kept = (action.package == _KEEP_AS_INSTALLED and bool(action.old_version)) or "mlnx" in action.old_version
    return action.verb in ("Remv", "Purg") or changes_kept or bool(PROTECTED.match(action.package))


def apt_failure(wanted: Sequence[str], outcome: Completed) -> Problem:
    lines = (outcome.stdout + outcome.stderr).splitlines()
    causes = [line.strip() for line in lines if re.match(r"E: |Err|dpkg: error|\s.*(Depends|Conflicts|Breaks):", line)]
    return Problem(
        "apt_failed",
        f"apt could not install {', '.join(wanted)}",
        "\n".join(causes[:8]) or outcome.last_line,
        "Repair the node's package sources, or install these packages yourself, and run again.",
    )


def _guarded_install(context: Context, wanted: Sequence[str], options: Sequence[str]) -> Completed:
    arguments = ["install", "--yes", "--reinstall", "--no-install-recommends", *options]
    apt_get(context, "check")  # another apt may have started since the lists were refreshed
    simulation = apt_get(context, *arguments, "--simulate", "--", *wanted)
    if simulation.rc != 0:
        return simulation
    actions = parse_simulation(simulation.stdout)
    harm = forbidden(actions)
    if harm:
        raise Problem(
            "apt_would_harm",
            "apt would touch a driver or remove a package, so it was not run",
            f"installing {', '.join(wanted)} would {', '.join(harm)}",
            "Make that change yourself in a maintenance window, or hold the packages, and run again.",
        )
    # Package scripts restart services, and dependencies may replace libraries that a job has loaded.
    context.require_idle("installing OS packages")
    if containers := containers_at_risk(context):
        fetched, reloading = _fetch_and_find_reloads(context, arguments, wanted)
        if fetched.rc != 0:
            return fetched
        reloading += installed_that_reload(action.package for action in actions)
        defer_reload("installing OS packages", reloading, containers)
    new = [action.package for action in actions if action.verb == "Inst" and not action.old_version]
    note_added(context.prefix, new)
    transaction = Transaction(context.prefix)
    transaction.begin(new, [action.package for action in actions if action.old_version])
    arguments += ["--no-remove", "-o", "Dpkg::Options::=--force-confold", "--", *wanted]
    outcome = _when_unlocked(context, ["apt-get", "-q", *arguments])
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


def apt_get(context: Context, *arguments: str) -> Completed:
    return _when_unlocked(context, ["apt-get", "-q", *arguments], _run_piped)


def _run_piped(argv: list[str]) -> Completed:
    return run(argv, env=UNATTENDED, timeout=_LONGEST_TRANSACTION)


def _run_to_the_end(argv: list[str]) -> Completed:
    """A pipe would break, and end dpkg part way, when a lost connection takes this process with it."""
    # In memory, since the disk may fill. Pythons built for an old glibc, as conda's are, lack os.memfd_create.
    with tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as log:
        outcome = run(argv, env=UNATTENDED, timeout=_LONGEST_TRANSACTION, log=log)
        log.seek(0)
        return outcome._replace(stderr=log.read().decode(errors="replace") + outcome.stderr)


def _when_unlocked(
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
