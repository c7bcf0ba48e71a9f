"""What the controller must know of a node before it sends traffic."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from ..._base.files import why_untrusted
from ..._base.isolate import IsolationError, isolated
from ..._base.problem import Problem
from ..._base.process import SYSTEM_PATH, run
from ..._base.sysroot import Sysroot
from ..._facts.addresses import LOOKUP_SECONDS, own_addresses
from ..._runtime.container import Container
from .login import job_account
from .paths import read_paths
from .records import NoPerftest, Perftest, RankSurvey, Survey

PROGRAM = "ib_write_bw"
DEVICES = Path("/sys/class/infiniband")


def survey(program: str | None, address: str | None, names: list[str]) -> Survey:
    own = _own_address(address, names)
    software = [path.parent.name for path in DEVICES.glob("*/parent")]
    perftest = _perftest(program)
    paths = read_paths(Sysroot(), data_direct="flags" in perftest and "--use_data_direct" in perftest["flags"])
    return {"address": own, "software_devices": software, "perftest": perftest, "paths": paths}


def _perftest(wanted: str | None) -> Perftest | NoPerftest:
    program = shutil.which(wanted or PROGRAM, path=f"{os.environ.get('PATH', '/usr/bin')}:{SYSTEM_PATH}")
    if program is None:
        return {"error": f"{wanted or PROGRAM} was not found"}
    reason = why_untrusted(program)
    if reason:
        return {"error": f"root does not run {program}, because {reason}"}
    # Both exit with an error, and a build lists only the kinds of memory that it supports.
    usage, version = run([program, "--help"]), run([program, "--version"])
    if "--report_gbits" not in usage.stdout:
        return {"error": f"{program} does not run: {usage.last_line}"}
    return {"program": program, "version": version.last_line, "flags": re.findall(r"--use_\w+", usage.stdout)}


def survey_ranks(
    user: str | None, owner: int, container: list[str] | None, slurm: bool, address: str | None, names: list[str]
) -> RankSurvey:
    """owner is the uid that controls the target Python."""
    found = RankSurvey(
        address=_own_address(address, names), user=None, refusal=None, engine=None, slurm_name=None, slurm_error=None
    )
    try:
        if container:
            inside = Container(*container)
            found["user"], found["engine"] = (
                inside.call(_account_or_owner, {"user": user, "owner": owner}),
                inside.engine,
            )
        else:
            found["user"] = job_account(user, owner)
    except LookupError as reason:
        found["refusal"] = str(reason)
    except Problem as problem:
        found["refusal"] = problem.finding.evidence.rpartition("LookupError: ")[2] or str(problem)
    if slurm:
        aliases = run(["scontrol", "show", "aliases"])
        if aliases.rc == 0 and aliases.stdout.split():
            found["slurm_name"] = aliases.stdout.split()[0]
        else:
            found["slurm_error"] = aliases.last_line if aliases.rc else "Slurm has no node of this host name"
    return found


def _account_or_owner(user: str | None, owner: int) -> str:
    """An image's files often belong to a uid that has no account."""
    return job_account(user, owner) if user else str(owner)


def _own_address(address: str | None, names: list[str]) -> str | None:
    try:
        return isolated(
            lambda: next((found for found in own_addresses(address, names) if ":" not in found), None),
            timeout=LOOKUP_SECONDS,
        )
    except IsolationError:
        return None
