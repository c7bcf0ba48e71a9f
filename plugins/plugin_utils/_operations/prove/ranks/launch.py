"""The jobs that start a group's ranks. roles/gpufabric/files has what they run."""

from __future__ import annotations

import json
import math
import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath

from .....module_utils._operations.prove.login import LOGIN_SHELL, login_shell
from ...._config.settings import ROLES
from ...._model.proof import label_of
from ..records import Assignment, PairedJob
from ..tests import Options
from .records import Member

JOB = "ranks"
PASS_SECONDS = 15  # that Ansible may take to start one batch of forks
LONGEST_ANSWER = 2000  # for each rank
MOST_WATCHED = 8
_SLACK_SECONDS = 30
_SHARED = ("gpufabric/files/prove_rank.py", "gpufabric/files/prove_transport.py")
_BOOT = "import json, sys; request = json.load(sys.stdin); exec(request['agent']); main(request)"


def assignments(members: Mapping[str, Member], options: Options, passes: int) -> dict[str, Assignment]:
    """passes is how often Ansible's forks must turn over to reach every node of the round."""
    leader, first = next(iter(members.items()))
    seats = [_seat(place, member) for place, member in enumerate(members.values())]
    slurm = options["launcher"] == "slurm"
    stagger = 0 if slurm or len(members) == 1 else (passes - 1) * PASS_SECONDS
    deadline = options["timeout"] + stagger
    test = first["test"]
    request = {
        "agent": _source("gpufabric/files/prove_agent.py"),
        "files": {PurePath(path).name: _source(path) for path in (*_SHARED, test["program"])},
        "deadline": deadline,
        "group": {
            "module": PurePath(test["program"]).stem,
            "function": test["function"],
            "nodes": len(members),
            "master": f"{first['address']}:{options['port']}" if len(members) > 1 else None,
            "patience": options["timeout"] / 2 + stagger,  # so that the libraries can say why they gave up
        },
    }

    def assignment(member: Member, own: list[dict[str, object]], launcher: list[str], seconds: int) -> Assignment:
        agent = [member["python"], "-I", "-S", "-c", _BOOT]
        job = PairedJob(
            argv=[*launcher, *login_shell(member.get("home")), *agent], env={}, timeout=seconds + _SLACK_SECONDS
        )
        job["stdin"] = json.dumps({**request, "seats": own})
        if member["container"]:  # its variables are the container's own
            engine, name = member["container"]
            job["argv"] = [engine, "exec", "--interactive", f"--user={member['user']}", "--", name, *agent]
        else:
            job["user"] = member["user"]
        if member is first and len(members) > 1 and not slurm:
            job["binds"] = options["port"]
        return Assignment(
            test=label_of(test["name"], test.get("variant")),
            ticket=secrets.token_hex(8),
            jobs={JOB: job},
            lifetime=job["timeout"] + 2 * passes * PASS_SECONDS,
            start_timeout=0,
            longest=LONGEST_ANSWER * test["ranks"] * (len(own) + 1),
            group=[] if slurm else list(members)[:MOST_WATCHED],
        )

    if slurm:
        return {leader: assignment(first, seats, _srun(members, options), options["slurm_wait"] + deadline)}
    return {
        host: assignment(member, [seat], [], deadline)
        for (host, member), seat in zip(members.items(), seats, strict=True)
    }


def _seat(place: int, member: Member) -> dict[str, object]:
    return {
        "node": place,
        "ranks": member["test"]["ranks"],
        "gpus": member["gpu_count"],
        "python": member["python"],
        "env": member["env"],
        "slurm_name": member["slurm_name"],
    }


def _srun(members: Mapping[str, Member], options: Options) -> list[str]:
    """One task on each node, which starts its ranks there. The user's options come last, so they win."""
    return [
        *LOGIN_SHELL,
        "srun",
        "--job-name=gpufabric-prove",
        f"--nodelist={','.join(str(member['slurm_name']) for member in members.values())}",
        f"--nodes={len(members)}",
        "--ntasks-per-node=1",
        "--exclusive",
        "--mem=0",
        "--cpu-bind=none",
        f"--immediate={options['slurm_wait']}",
        f"--time={math.ceil((options['timeout'] + _SLACK_SECONDS) / 60)}",
        *options["slurm_options"],
    ]


@cache
def _source(path: str) -> str:
    return (ROLES / path).read_text(encoding="utf-8")
