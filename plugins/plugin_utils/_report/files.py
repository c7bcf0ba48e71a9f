"""Reports on the controller's disk."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._base.files import write_atomically
from .._config.settings import SettingError, is_blank, specification
from .._config.text import decode
from .._model.alike import Alike
from .._model.report import SCHEMA, Report
from .._model.validation import Malformed
from .build import timestamp
from .compare import compare
from .fleet import as_now_known, baseline, is_whole, updated
from .history import add_to_history
from .outputs.registry import FILE_NAMES, RENDERERS
from .stored import checked

LARGEST_REPORT = 2 << 30
FLEET, METRICS = "fleet.json", "prometheus"
_UNFINISHED = ("early", "refused")
_dumps = json.JSONEncoder(check_circular=False).encode  # a report has no cycles, and looking for them takes time
_ObjectHook = Callable[[dict[str, object]], object]


def report_folder(setting: object) -> Path:
    given = isinstance(setting, str | int | os.PathLike) and setting and not is_blank(setting)
    return Path(os.path.expanduser(str(setting) if given else specification()["gpufabric_report_dir"]["default"]))


def load_report(path: Path) -> Report:
    """To read only, since like nodes share parts of their entries. Raises SettingError."""
    return intact(read_report(path, _sharing_entries()), path)


def _sharing_entries() -> _ObjectHook:
    alike = Alike()
    return lambda part: alike.shared("host", part) if "facts" in part and "status" in part else part


def read_report(path: Path, object_hook: _ObjectHook | None = None) -> dict[str, Any]:
    """The whole file, if it calls itself a report that this release can read. Raises SettingError."""
    try:
        if path.stat().st_size > LARGEST_REPORT:
            raise ValueError(f"it is larger than {LARGEST_REPORT >> 30} GiB")
        report = json.loads(decode(path.read_bytes()), object_hook=object_hook)
    except (OSError, ValueError, RecursionError) as error:
        raise SettingError(f"{path} cannot be read as a report: {error}") from None
    except MemoryError:
        raise SettingError(f"{path} does not fit into the memory that this process may use. Allow it more.") from None
    if not isinstance(report, dict) or not isinstance(report.get("hosts"), dict) or "schema" not in report:
        raise SettingError(f"{path} is no gpufabric report: it lacks `schema` or `hosts`. Name a run's report.json.")
    if report["schema"] != SCHEMA:
        raise SettingError(f"{path} has schema {report['schema']!r:.60}, not {SCHEMA}: it may need a later gpufabric")
    return report


def intact(data: object, path: Path | None) -> Report:
    """Raises SettingError."""
    try:
        return checked(data)
    except Malformed as fault:
        remedy = "Use another copy, or run verify.yml for a new report."
        raise SettingError(f"{path or 'the report'} is damaged: {fault}. {remedy}") from None


def save_report(report: Report, folder: Path, compare_with: str | None, dry_run: bool = False) -> Path:
    """Write every output. The early ones too, so that a killed run leaves no good news behind in any format."""
    path, previous = folder / "report.json", folder / "previous.json"
    folder.mkdir(parents=True, exist_ok=True)
    early = report["mode"] in _UNFINISHED
    named = Path(compare_with).expanduser() if compare_with else None
    # By now this folder's last report has moved to previous.json.
    try:
        earlier = load_report(named) if named and named.resolve() != path.resolve() else None
    except SettingError:
        retire_report(folder)
        raise
    with _alone_in(folder):
        fleet = None if early and (dry_run or is_whole(report) or not report["hosts"]) else _load_fleet(folder)
        with contextlib.suppress(SettingError):  # there need be none
            if early and read_report(path, _sharing_entries()).get("mode") not in _UNFINISHED:
                path.replace(previous)
            elif not early and not fleet:
                earlier = earlier or load_report(previous)
        last_seen = baseline(fleet, report) if fleet and not early else None
        fleet = updated(fleet, report)
        news = compare(last_seen, as_now_known(fleet, report)) if last_seen else None
        report["changes"] = compare(earlier, report) if earlier and not early else news
        write_atomically(path, _as_json(report))
        # The run's own figures, with every node's.
        metrics: Report = {**report, "hosts": fleet["hosts"], "counts": fleet["counts"], "drift": fleet["drift"]}
        for name, render in RENDERERS.items():
            if name != METRICS or not dry_run:
                write_atomically(folder / FILE_NAMES[name], render(metrics if name == METRICS else report))
        if not early and not dry_run:
            write_atomically(folder / FLEET, _as_json(fleet))
            write_atomically((folder / FLEET).with_suffix(".html"), RENDERERS["html"](fleet))
            add_to_history(folder, report, news, fleet["hosts"])
    return path


def _load_fleet(folder: Path) -> Report | None:
    try:
        return load_report(folder / FLEET) if (folder / FLEET).exists() else None
    except SettingError:
        (folder / FLEET).replace(folder / f"{FLEET}.damaged")
        return None


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Runs on different nodes may end at once, and each must find the other's nodes in the fleet."""
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def retire_report(folder: Path) -> None:
    """After a run that was refused, so that no format passes the last result off as this run's."""
    report: Report = {"schema": SCHEMA, "ok": False, "mode": "refused", "time": timestamp(), "counts": {}, "hosts": {}}
    with contextlib.suppress(OSError):  # the refusal is what the user must hear
        if any((folder / name).exists() for name in ("report.json", *FILE_NAMES.values())):
            save_report(report, folder, None)


def _as_json(value: Mapping[str, object]) -> Iterator[str]:
    """What json.dumps gives, a host at a time: the whole text of a large fleet would take hundreds of megabytes."""
    yield "{"
    for place, (key, part) in enumerate(value.items()):
        yield f"{', ' if place else ''}{json.dumps(key)}: "
        yield from _as_json(part) if key == "hosts" and isinstance(part, dict) else [_dumps(part)]
    yield "}"
