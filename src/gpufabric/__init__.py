"""Take GPU nodes to a communication stack that is proven to work. See docs/reference/python.md."""

from ._api import apply, bundle, fabric, plan, prove, reboot, rollback, snapshot, uninstall, verify
from ._errors import Cancelled, Error, InventoryError, RunError, SettingError, StartError, TimedOut
from ._events import Event
from ._explain import explain
from ._inputs import Inventory, Settings
from ._report import Change, Component, Finding, Host, Report
from ._run import Options
from ._stack import PROJECT_DIR

__all__ = [
    "PROJECT_DIR",
    "Cancelled",
    "Change",
    "Component",
    "Error",
    "Event",
    "Finding",
    "Host",
    "Inventory",
    "InventoryError",
    "Options",
    "Report",
    "RunError",
    "SettingError",
    "Settings",
    "StartError",
    "TimedOut",
    "apply",
    "bundle",
    "explain",
    "fabric",
    "plan",
    "prove",
    "reboot",
    "rollback",
    "snapshot",
    "uninstall",
    "verify",
]
