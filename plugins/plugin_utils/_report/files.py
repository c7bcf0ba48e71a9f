"""Reports on the controller's disk."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from ...module_utils._base.files import write_atomically
from .._config.settings import SettingError
from .._config.text import decode
from .compare import compare
from .outputs.registry import FILE_NAMES, RENDERERS

LARGEST_REPORT = 2 << 30


def load_report(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_REPORT:
            raise ValueError(f"it is larger than {LARGEST_REPORT >> 30} GiB")
        report = json.loads(decode(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise SettingError(f"{path} cannot be read as a report: {error}") from None
    if not isinstance(report, dict) or not isinstance(report.get("hosts"), dict) or "schema" not in report:
        raise SettingError(f"{path} is no gpufabric report")
    if report["schema"] != 1:
        raise SettingError(f"{path} has schema {report['schema']!r}, not 1: it may need a later gpufabric")
    return report


def save_report(report: dict[str, Any], folder: Path, baseline: str | None) -> Path:
    """Write every output. The early ones too, so that a killed run leaves no good news behind in any format."""
    path, previous = folder / "report.json", folder / "previous.json"
    folder.mkdir(parents=True, exist_ok=True)
    early = report["mode"] == "early"
    named = Path(baseline).expanduser() if baseline else None
    # By now this folder's last report has moved to previous.json.
    earlier = load_report(named) if named and named.resolve() != path.resolve() else None
    with contextlib.suppress(SettingError):  # there need be none
        if early and load_report(path).get("mode") != "early":
            path.replace(previous)
        elif not early:
            earlier = earlier or load_report(previous)
    report["changes"] = compare(earlier, report) if earlier and not early else None
    write_atomically(path, json.dumps(report))
    for name, render in RENDERERS.items():
        write_atomically(folder / FILE_NAMES[name], render(report))
    return path
