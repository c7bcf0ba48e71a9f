"""Take the extras away: packages that gpufabric added, and files and checkouts that are as it left them."""

from __future__ import annotations

import glob
import re
from functools import partial
from pathlib import Path

from ..._base.as_user import drop_foreign_bytecode
from ..._base.files import read_text
from ..._base.owner import controlling_user
from ..._base.process import run
from ..._base.release import FileDescription, damage, difference
from ..._python.installed import installed_packages
from ..._python.layout import FOLDER
from ..._python.ledger import LedgerEntry, read_ledger, save_ledger
from ..._python.records import Interpreter
from ..._undo.outcome import Outcome
from ..._undo.prefix import releases_in
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from ..._uv.client import Uv, uv_wheel
from .records import COMMIT_NOTE, file_record, package_record

_BUILD_LEFTOVER = re.compile(r"(\?\?|!!) (build/|(.*/)?(__pycache__|[^/]+\.egg-info)/)")


class ExtrasRemover(Remover):
    def remove(self, removal: Removal) -> None:
        if not removal.elsewhere(self.name):  # the node has each file once
            _remove_files(removal.outcome)
        staying: dict[str, str] = {}  # Python packages, with the reason
        for site in removal.own_sites(self.name):
            _remove_packages(removal.outcome, site, staying)


def _remove_files(outcome: Outcome) -> None:
    folder = Path(outcome.context.prefix, "extras")
    if (folder / ".lock").exists():
        first_run = (folder / ".lock").stat().st_mtime_ns
        entries = [entry for entry in file_record(outcome.context.prefix).items.values() if "file" in entry]
        for path in sorted({entry["path"] for entry in entries if entry["path"]}):
            known = [entry["file"] for entry in entries if entry["path"] == path]
            outcome.as_owner(Path(path), partial(_remove_file, Path(path), known, first_run))
        outcome.discard(folder / "record.json", folder / ".lock")
        outcome.tidy(folder)


def _remove_file(path: Path, known: list[FileDescription], first_run: int, outcome: Outcome) -> None:
    if not path.exists():
        return
    if all(difference(path, described) for described in known):
        outcome.kept[str(path)] = "it was changed"
    elif path.stat().st_mtime_ns < first_run:
        outcome.kept[str(path)] = "it was there before"
    elif not (aside := _set_aside(path)):
        outcome.discard(path)
    elif outcome.note(path, "gpufabric's\n", f"{aside[-1]}\n"):
        aside[-1].replace(path)


def _set_aside(path: Path) -> list[Path]:
    found = path.parent.glob(f"{glob.escape(path.name)}.previous-[0-9]*")
    return sorted(found, key=lambda one: (len(one.name), one.name))


def _remove_packages(outcome: Outcome, site: Path, staying: dict[str, str]) -> None:
    ledger = read_ledger(outcome.context.prefix)
    uid, entry = controlling_user(str(site)), ledger.get(str(site), LedgerEntry(added={}))
    python = Interpreter(site_packages=str(site), uid=uid, executable=entry.get("executable", ""))
    items, added = package_record(python).items.values(), set(entry.get("added", {}).get("extras", ()))
    not_ours = (item["name"] for item in items if "name" in item and item["name"] not in added)
    staying.update(dict.fromkeys(not_ours, "gpufabric is not known to have added it"))
    gone = _uninstall(outcome, python, added, staying) if added and Path(python["executable"]).exists() else set()
    outcome.kept.update({f"the Python package {name}": why for name, why in staying.items()})
    if gone and not outcome.context.check_mode:  # one that the user installs later is theirs
        entry["added"]["extras"] = sorted(added - gone)
        save_ledger(outcome.context.prefix, ledger)
    home = site / FOLDER / "extras"
    in_use = {item["path"] for item in items if item.get("path") and item["name"] in staying}
    for path in sorted({Path(name) for item in items if (name := item.get("path")) and name not in in_use}):
        outcome.as_owner(path.parent, partial(_remove_checkouts, path), path)

    def forget(theirs: Outcome) -> None:
        theirs.discard(home / "record.json")
        theirs.tidy(home, home.parent)

    outcome.as_owner(site, forget)


def _uninstall(outcome: Outcome, python: Interpreter, added: set[str], staying: dict[str, str]) -> set[str]:
    """Returns those that go. The others are put in staying, with the reason."""
    installed = installed_packages(python)
    going = added.intersection(installed)
    # The other components' packages are in use for as long as their .pth is, which check mode has not removed.
    unread = [name for name, found in installed.items() if name not in going and f"/{FOLDER}/" not in found["folder"]]
    while unread:
        user = unread.pop()
        for name in {name for name, extras in installed[user]["requires"] if not extras} & going:
            staying[name] = f"{user} needs it"
            going.remove(name)
            unread.append(name)
    whole = [folder.name for folder in releases_in(Path(outcome.context.prefix, "uv")) if not damage(folder)]
    if going and not whole:
        staying.update(dict.fromkeys(going, "uv is gone from the prefix"))
        return set()
    if going and outcome.note(python["site_packages"], "".join(f"{name}\n" for name in sorted(going)), ""):
        drop_foreign_bytecode(Path(python["site_packages"]))
        arguments = ["pip", "uninstall", "--python", python["executable"], "--break-system-packages", "--", *going]
        Uv(outcome.context, uv_wheel(whole[-1]), python["uid"]).run("removing the extras", *arguments)
    return going


def _remove_checkouts(path: Path, outcome: Outcome) -> None:
    for checkout in (path, *_set_aside(path)):
        if commit := read_text(checkout / COMMIT_NOTE):
            if _as_cloned(checkout, commit):
                outcome.discard(checkout)
            else:
                outcome.kept[str(checkout)] = "it may have your edits"


def _as_cloned(checkout: Path, commit: str) -> bool:
    def git(*arguments: str) -> list[str]:
        answer = run(["git", "--no-optional-locks", *arguments], cwd=str(checkout), uid=checkout.stat().st_uid)
        return answer.stdout.splitlines() if answer.rc == 0 else ["git failed"]

    edits = [line for line in git("status", "--porcelain", "--ignored") if not _BUILD_LEFTOVER.match(line)]
    own_commits = git("rev-list", "--max-count=1", "--all", "--not", commit, "--remotes", "--tags")
    return not edits and not own_commits
