"""Import torch and the components as a job would, unless nothing has changed since that last worked."""

from __future__ import annotations

import inspect
import json
import os
import pwd
import time
from typing import TYPE_CHECKING, Any

from ..._base.as_user import as_user
from ..._base.problem import Problem
from ..._base.process import TIMED_OUT, Completed, log_in, run
from ..._python import login_probe
from ..._receipts.sealed import read_sealed, write_sealed
from ..prove.login import job_account, login_of, login_shell

if TYPE_CHECKING:
    from ..._observation.records import Loaded, ModuleRequest

FILE = "loaded.json"
LONGEST_IMPORT = 300
# The current folder is taken off the path. The libraries' destructors are not what is being tested.
_START = (
    "import sys; sys.path[:] = filter(None, sys.path); import json, os; request = json.load(sys.stdin); "
    "exec(request['probe']); main(request); os._exit(0)"
)


def load(
    prefix: str,
    python: str,
    owner: int,
    user: str | None,
    modules: list[ModuleRequest],
    keep: bool,
    idle: bool,
    login: bool,
    home: str | None = None,
) -> Loaded:
    """The first module is torch. Without login, as in a container, the owner runs it with our variables."""
    loaded: Loaded = {
        "user": user or str(owner),
        "time": time.time(),
        "modules": {},
        "not_imported": [],
        "own": os.path.join(os.path.realpath(prefix), ""),
        "libraries": [],
        "errors": {},
        "shadowed": {},
        "changes": [],
        "unknown": None,
    }
    try:
        name = job_account(user, owner) if login else None
    except LookupError as reason:
        if user:
            return {**loaded, "unknown": str(reason)}
        name = None  # an owner without an account has no login
    uid = pwd.getpwnam(name).pw_uid if name else owner
    loaded["user"] = name or str(owner)
    note, asked = read_sealed(home or prefix, FILE), [loaded["user"], python]
    last = note["fingerprint"] if note and note["asked"] == asked else None
    # What a busy node could not import is imported once it is idle.
    current = last and note["modules"] == modules and (note["idle"] or not idle)
    request = {"probe": inspect.getsource(login_probe), "modules": modules, "gpus_are_free": idle}
    outcome = _run(python, name, uid, {**request, "last": last, "anew": not current}, home)
    answer = _last_answer(outcome)
    if answer.get("unchanged") and last:
        return note["loaded"]
    if "fingerprint" not in answer or outcome.rc == TIMED_OUT:
        return {**loaded, "unknown": outcome.last_line}
    _fill_in(loaded, answer, outcome)
    if _explain(loaded, modules, last, answer["fingerprint"], uid) and keep:
        content = {"asked": asked, "modules": modules, "idle": idle, "fingerprint": answer["fingerprint"]}
        write_sealed(home or prefix, FILE, {**content, "loaded": loaded})
    return loaded


def _run(python: str, user: str | None, uid: int, request: dict[str, Any], home: str | None) -> Completed:
    argv = [python, "-B", "-c", _START]
    if user is None:
        return run(argv, stdin=json.dumps(request), timeout=LONGEST_IMPORT, uid=uid)
    switch, env = login_of(user)
    log_in(env, uid)
    return run(
        [*switch, *login_shell(home), *argv], stdin=json.dumps(request), timeout=LONGEST_IMPORT, env=env, inherit=False
    )


def _last_answer(outcome: Completed) -> dict[str, Any]:
    try:
        return dict(json.loads(outcome.stdout.rpartition(f"\n{login_probe.MARK}")[2].partition("\n")[0]))
    except (ValueError, TypeError):
        return {}


def _fill_in(loaded: Loaded, answer: dict[str, Any], outcome: Completed) -> None:
    loaded["modules"] = answer["fingerprint"]["origins"]
    if "importing" in answer:
        # runuser gives a signal as a shell does.
        signal = -outcome.rc if outcome.rc < 0 else outcome.rc - 128
        how = f"died of signal {signal}" if signal > 0 else f"exited with status {outcome.rc}"
        said = outcome.stderr.strip().splitlines()[-1:]
        loaded["errors"] = {answer["importing"]: ": ".join([f"Python {how}", *said])[:600]}
    else:
        loaded["errors"], loaded["not_imported"] = answer["errors"], answer["not_imported"]
        loaded["libraries"] = answer["libraries"]


def _explain(
    loaded: Loaded,
    modules: list[ModuleRequest],
    last: login_probe.Fingerprint | None,
    now: login_probe.Fingerprint,
    uid: int,
) -> bool:
    """Returns whether all is well."""
    origins = ((module, loaded["modules"][module["name"]]) for module in modules)
    others = {
        one["name"]: origin for one, origin in origins if origin and one["folder"] and one["folder"] not in origin
    }
    if not others and not loaded["errors"]:
        return True
    from .changes import changes_since, why_first  # only here, since every run loads this file

    try:
        loaded["shadowed"] = as_user(uid, lambda: {name: why_first(origin, now) for name, origin in others.items()}, 60)
        loaded["changes"] = as_user(uid, lambda: changes_since(last, now, " ".join(loaded["errors"].values())), 60)
    except Problem:
        loaded["shadowed"] = others
    return False
