"""What the checks of the host share. A part that was not read looks empty, so that they stay silent."""

from __future__ import annotations

from .._facts.rails import data_ports, rails
from .._facts.records import DeepEp, Facts, JobVariable, Network, Port
from .subject import Subject


def in_container(node: Subject) -> bool:
    return bool(node.facts["os"]["container"])


def job_variable(node: Subject, name: str) -> JobVariable | None:
    """One that the host fixes for every job."""
    health = node.facts["host_health"]
    variable = health["variables"].get(name) if health else None
    return variable if variable and variable["value"] else None


def network_of(node: Subject) -> Network:
    health = node.facts["host_health"]
    return (health.get("network") if health else None) or Network(variables={}, loopback_name=None, roce={})


def own_ports(node: Subject) -> list[Port]:
    return _own_ports(node.facts)


def _own_ports(facts: Facts) -> list[Port]:
    """The data ports, less those that a container sees in sysfs and was not given."""
    return [port for port in data_ports(facts) if not facts["os"]["container"] or port.get("device_file") is not False]


def working_ports(node: Subject) -> list[Port]:
    return [port for port in own_ports(node) if port["active"]]


def own_rails(node: Subject) -> list[Port]:
    return rails(own_ports(node))


def adapters(node: Subject) -> list[Port]:
    return adapters_of(node.facts)


def adapters_of(facts: Facts) -> list[Port]:
    """The working ports of real cards. Soft-RoCE, which is for tests, has no PCI address."""
    return [port for port in _own_ports(facts) if port["active"] and port.get("pci")]


def installed_deepep(node: Subject) -> DeepEp | None:
    python = node.facts["python"]
    return python["deepep"] if python and node.facts["platform"] == "cuda" else None


def has_normal_kernels(node: Subject) -> bool:
    """DeepEP V1's. V2 has them too, behind its Buffer, for as long as it links NVSHMEM."""
    found = installed_deepep(node)
    return found is not None and (found["generation"] == 1 or bool(found.get("links_nvshmem")))
