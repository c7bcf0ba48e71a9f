"""Remove packages, as far as nothing else needs them, and never let apt take another with them."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from ..._base.files import locked, read_text
from ..._base.problem import Problem
from ..._runtime.context import Context
from ..protocol import RemovalPlan
from .commands import apt_get
from .dpkg import DATABASE
from .simulation import PROTECTED, parse_simulation
from .systemd_reload import require_no_harmful_reload
from .transaction import Transaction

_FIELD = re.compile(r"^([\w-]+):(.*(?:\n .*)*)", re.MULTILINE)
_FOR_DKMS = re.compile(r"dkms$|build-essential$|linux-(headers|kbuild)-")


def plan_removal(ours: set[str], in_use: set[str]) -> RemovalPlan:
    known = read_status(read_text(DATABASE / "status") or "")
    # gdrdrv is the one module that gpufabric itself gives to DKMS.
    has_driver = any(path.is_dir() and path.name != "gdrdrv" for path in Path("/var/lib/dkms").glob("*"))
    staying = why_staying(known, ours, in_use, has_driver)
    going = sorted(ours.intersection(known) - set(staying))
    return RemovalPlan(going, staying, [name for name in going if _configured_by_hand(known[name])])


def remove(context: Context, plan: RemovalPlan, gone: set[str]) -> None:
    _apt(context, "remove", plan.going, gone)
    if not context.check_mode:
        _apt(context, "purge", _still_known(set(plan.going) - set(plan.edited)), gone)


def read_status(text: str) -> dict[str, dict[str, str]]:
    """Every package that has files on the node. Those of several architectures count as one."""
    known: dict[str, dict[str, str]] = {}
    for record in (dict(_FIELD.findall(paragraph)) for paragraph in text.split("\n\n")):
        if "Package" in record and not record.get("Status", "").endswith("not-installed"):
            merged = known.setdefault(record["Package"].strip(), {})
            merged.update({key: f"{merged[key]},{value}" if key in merged else value for key, value in record.items()})
    return known


def why_staying(known: dict[str, dict[str, str]], ours: set[str], in_use: set[str], has_driver: bool) -> dict[str, str]:
    present = {name: record for name, record in known.items() if not record["Status"].endswith("config-files")}
    staying = {}
    for name in ours.intersection(present):
        reasons = {
            "a remaining component needs it": name in in_use,
            "it gives SSH access": name.startswith("openssh-"),
            "it is held": "hold" in present[name]["Status"],
            "a driver may need it": PROTECTED.match(name) or (has_driver and _FOR_DKMS.match(name)),
        }
        if why := next((why for why, holds in reasons.items() if holds), None):
            staying[name] = why
    providers = {name: {name} for name in present}
    for name, record in present.items():
        for (virtual,) in _relations(record, "Provides"):
            providers.setdefault(virtual, set()).add(name)
    unread = sorted(name for name in present if name not in ours or name in staying)
    while unread:
        user = unread.pop()
        for choices in _relations(present[user], "Depends", "Pre-Depends"):
            offers = {name for choice in choices for name in providers.get(choice, ())}
            if offers <= ours and offers.isdisjoint(staying):
                staying.update(dict.fromkeys(offers, f"{user} needs it"))
                unread += offers
    return staying


def _relations(record: dict[str, str], *fields: str) -> list[list[str]]:
    groups = (group for field in fields for group in record.get(field, "").split(",") if group.strip())
    return [[re.split(r"[\s(:]", choice.strip())[0] for choice in group.split("|")] for group in groups]


def _configured_by_hand(record: dict[str, str]) -> bool:
    listed = re.findall(r"^ (/.*) ([0-9a-f]{32})", record.get("Conffiles", ""), re.MULTILINE)
    return any(Path(path).is_file() and hashlib.md5(Path(path).read_bytes()).hexdigest() != md5 for path, md5 in listed)


def _still_known(names: set[str]) -> list[str]:
    return sorted(names.intersection(read_status(read_text(DATABASE / "status") or "")))


def _apt(context: Context, verb: str, names: list[str], gone: set[str]) -> None:
    if not names:
        return
    arguments = [verb, "--yes", "-o", "APT::Get::AutomaticRemove=false"]
    if not context.check_mode:
        apt_get(context, "check")  # waits for another apt, whose work would make the simulation stale
    answer = apt_get(context, *arguments, "--simulate", "--", *names)
    operations = parse_simulation(answer.stdout)
    harm = sorted({one.package for one in operations if one.verb == "Inst" or one.package not in {*names, *gone}})
    remedy = "Remove them yourself, or set gpufabric_keep_packages=true."
    if harm:
        summary = "apt would touch other packages than gpufabric's, so it was not run"
        raise Problem("apt_would_harm", summary, ", ".join(harm), remedy)
    if answer.rc == 0 and not context.check_mode:
        context.require_idle("removing OS packages")
        require_no_harmful_reload(context, "removing OS packages", names)
        with locked(Path(context.prefix), context.lock_timeout):
            transaction = Transaction(context.prefix)
            transaction.begin(names, [])  # as new ones, which a repair removes
            answer = apt_get(context, *arguments, "--", *names)
            transaction.end_if_finished()
    if answer.rc != 0:
        raise Problem("apt_failed", "apt could not remove gpufabric's packages", answer.last_line, remedy)
