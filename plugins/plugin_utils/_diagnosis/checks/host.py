"""What the checks of the host share. A part that was not read looks empty, so that they stay silent."""

from __future__ import annotations

from typing import Any

from ....module_utils._facts.rails import rails
from .base import Subject


def health(node: Subject, key: str) -> Any:
    return (node.facts.get("host_health") or {}).get(key)


def in_container(node: Subject) -> bool:
    return bool(node.facts["os"]["container"])


def own_ports(node: Subject) -> list[dict[str, Any]]:
    """The data ports, less those that a container sees in sysfs and was not given."""
    return [port for port in node.data_ports if not in_container(node) or port.get("device_file") is not False]


def working_ports(node: Subject) -> list[dict[str, Any]]:
    return [port for port in own_ports(node) if port["active"]]


def own_rails(node: Subject) -> list[dict[str, Any]]:
    return rails(own_ports(node))


def adapters(node: Subject) -> list[dict[str, Any]]:
    """The working ports of real cards. Soft-RoCE, which is for tests, has no PCI address."""
    return [port for port in working_ports(node) if port.get("pci")]


def deepep(node: Subject) -> dict[str, Any] | None:
    return (node.facts["python"] or {}).get("deepep") if node.facts["platform"] == "cuda" else None
