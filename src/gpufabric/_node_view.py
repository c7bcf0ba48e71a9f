"""One node's latest state, and what has happened to it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypedDict

from ._errors import Error
from ._report import Report, checked
from ._stack.plugins.plugin_utils._config.settings import nearest
from ._stack.plugins.plugin_utils._config.text import printable
from ._stack.plugins.plugin_utils._model import report as records
from ._stack.plugins.plugin_utils._report.build import ALWAYS_BAD
from ._stack.plugins.plugin_utils._report.files import FLEET
from ._stack.plugins.plugin_utils._report.history import FILE, Event, read_history
from ._stack.plugins.plugin_utils._report.summary import summarize


class NodeView(TypedDict):
    node: str
    time: str
    mode: str
    state: records.HostEntry
    history: list[Event]


def node_view(path: str, name: str) -> NodeView:
    """path is a report, or a folder. In a folder, the fleet's state comes before the last run's."""
    file = Path(path, FLEET) if Path(path, FLEET).exists() else Path(path)
    report, folder = checked(Report.load(file)), file if os.path.isdir(file) else file.parent
    if name not in report["hosts"]:
        raise Error(f"{file} has no node {name}: {nearest(name, report['hosts'])}")
    if (history := read_history(folder)) is None:
        raise Error(f"{folder / FILE} is damaged, or needs a later gpufabric. Move it away to see the node without it.")
    entry = report["hosts"][name]
    time, mode = entry.get("time", report["time"]), entry.get("mode", report["mode"])
    return NodeView(node=name, time=time, mode=mode, state=entry, history=history.get(name, []))


def describe_node(view: NodeView) -> str:
    status = view["state"]["status"]
    alone: records.Report = {
        "schema": records.SCHEMA,
        "ok": status not in ALWAYS_BAD,
        "mode": f"{view['mode']} at {view['time']}",
        "time": view["time"],
        "counts": {status: 1},
        "hosts": {view["node"]: view["state"]},
    }
    events = [
        printable(f"  {one['time']} {one['mode']}: {one['subject']}: {one['before'] or '-'} -> {one['after'] or '-'}")
        for one in view["history"]
    ]
    return (
        "\n".join([*summarize(alone), "", *(["History:", *events] if events else ["No change is on record."])]).strip()
        + "\n"
    )
