"""Checks of the node's hardware against what it has had. A part of the same kind may take the place of another."""

from __future__ import annotations

from typing import Callable, Iterator, Sequence, TypeVar

from .._facts.parts import port_place
from .._facts.rails import live_ports
from .._facts.records import Facts
from .._observation.records import KnownGpu, KnownHardware, KnownRail, Observation
from .checklist import Checklist
from .part_history import about, about_gpu
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
_Part = TypeVar("_Part", KnownGpu, KnownRail)
_ACCEPT = "If that is how the node is meant to be now, run gpufabric accept -l with its name."


def present(facts: Facts) -> KnownHardware:
    counters = facts["gpu_health"]["gpus"] or [] if facts["gpu_health"] else []
    links = {own["index"]: own["nvlinks"]["up"] for own in counters if own["nvlinks"]}
    cards = {_card(gpu["pci"]) or gpu["index"]: gpu for gpu in reversed(facts["gpus"])}  # partitions count once
    ports = facts["rdma"]["ports"]
    return {
        "gpus": [
            KnownGpu(
                index=gpu["index"], pci=gpu["pci"], name=gpu["name"], arch=gpu["arch"], nvlinks=links.get(gpu["index"])
            )
            for gpu in sorted(cards.values(), key=lambda gpu: gpu["index"])
        ],
        "rails": [
            KnownRail(
                device=port["device"],
                port=port["port"],
                pci=port["pci"],
                driver=port["driver"],
                link_layer=port["link_layer"],
                rate_gbps=port["rate_gbps"],
                gid_index=port["gid_index"],
                gpu_distances=port["gpu_distances"],
            )
            for port in live_ports(ports)
        ],
    }


def normal(observation: Observation) -> KnownHardware:
    """What the node has, unless it has lost something: then what it had."""
    facts, known = observation["facts"], _known(observation)
    now = present(facts)
    if known is None:
        return now
    lost_gpus = _lacking(known["gpus"], now["gpus"], _gpu_place, _same_model) or any(_lost_nvlinks(known, now))
    lost_rails = any(_lost_rails(known, facts))
    # A count of NVLinks that cannot be read today stays as it was.
    before = {gpu["pci"]: gpu["nvlinks"] for gpu in known["gpus"]}
    for gpu in (gpu for gpu in now["gpus"] if gpu["nvlinks"] is None):
        gpu["nvlinks"] = before.get(gpu["pci"])
    return {
        "gpus": known["gpus"] if lost_gpus else now["gpus"],
        "rails": known["rails"] if lost_rails else now["rails"],
    }


def _known(observation: Observation) -> KnownHardware | None:
    return observation["hardware"]["known"] if "hardware" in observation else None


def _card(pci: str | None) -> str | None:
    return pci and pci.rpartition(".")[0]


def _gpu_place(gpu: KnownGpu) -> object:
    return _card(gpu["pci"]) or gpu["index"]


def _rail_place(rail: KnownRail) -> object:
    return rail["pci"] or rail["device"], rail["port"]


def _same_model(known: KnownGpu, now: KnownGpu) -> bool:
    """By arch, since a GPU's name differs between drivers."""
    return None in (known["arch"], now["arch"]) or known["arch"] == now["arch"]


def _as_fast(known: KnownRail, now: KnownRail) -> bool:
    slower = now["rate_gbps"] is not None and now["rate_gbps"] < (known["rate_gbps"] or 0)
    return known["link_layer"] == now["link_layer"] and not slower


def _lacking(
    known: Sequence[_Part],
    now: Sequence[_Part],
    place: Callable[[_Part], object],
    serves: Callable[[_Part, _Part], bool],
) -> list[_Part]:
    """The known parts that have nothing as good, in their own place or in a new one."""
    here, places = {place(part): part for part in now}, set(map(place, known))
    spare = [part for part in now if place(part) not in places]
    lacking = []
    for part in known:
        if place(part) in here and serves(part, here[place(part)]):
            continue
        if successor := next((other for other in spare if serves(part, other)), None):
            spare.remove(successor)
        else:
            lacking.append(part)
    return lacking


def _lost_nvlinks(known: KnownHardware, now: KnownHardware) -> Iterator[tuple[KnownGpu, str]]:
    before = {_gpu_place(gpu): gpu["nvlinks"] or 0 for gpu in known["gpus"]}
    for gpu in now["gpus"]:
        if gpu["nvlinks"] is not None and gpu["nvlinks"] < (had := before.get(_gpu_place(gpu), 0)):
            yield gpu, f"GPU {gpu['index']} at {gpu['pci']} has {gpu['nvlinks']} NVLinks up, and had {had}"


@CHECKS.check(
    "gpu_missing",
    "error",
    "a GPU that the node had is gone",
    f"Look for it with lspci and in the kernel log, and power the node off and on. {_ACCEPT}",
    hides=("nvlinks_lost", "no_gpu"),
)
def _gpu_missing(node: Subject) -> Iterator[str]:
    """A driver that does not answer, and a GPU that it has lost, have findings of their own."""
    facts, known = node.facts, _known(node.observation)
    if known and "gpus" not in facts["unknown"] and not (facts["driver"] and facts["driver"]["error"]):
        named = {_card(gpu["pci"]) for gpu in facts["lost_gpus"]}
        for gpu in _lacking(known["gpus"], present(facts)["gpus"], _gpu_place, _same_model):
            if _card(gpu["pci"]) not in named:
                yield f"GPU {gpu['index']}, {gpu['name']} at {gpu['pci']}{about_gpu(node.observation, gpu['pci'])}"


@CHECKS.check("nvlinks_lost", "warning", "a GPU has fewer NVLinks than it had", f"Reset the GPU or reboot. {_ACCEPT}")
def _nvlinks_lost(node: Subject) -> Iterator[str]:
    if known := _known(node.observation):
        for gpu, loss in _lost_nvlinks(known, present(node.facts)):
            yield loss + about_gpu(node.observation, gpu["pci"])


@CHECKS.check(
    "rail_lost",
    "warning",
    "a rail that the node had is gone, down or slower",
    f"Check its adapter, its cable and the switch's port. Jobs keep their settings meanwhile. {_ACCEPT}",
    hides=("rail_without_link", "no_active_port"),
)
def _rail_lost(node: Subject) -> Iterator[str]:
    if (known := _known(node.observation)) and "rdma" not in node.facts["unknown"]:
        for rail, loss in _lost_rails(known, node.facts):
            yield loss + about(node.observation, port_place(rail["pci"], rail["device"], rail["port"]))


def _lost_rails(known: KnownHardware, facts: Facts) -> Iterator[tuple[KnownRail, str]]:
    ports = {(port["pci"] or port["device"], port["port"]): port for port in facts["rdma"]["ports"]}
    for rail in _lacking(known["rails"], present(facts)["rails"], _rail_place, _as_fast):
        port = ports.get((rail["pci"] or rail["device"], rail["port"]))
        if port is None:
            state = "is gone"
        elif not port["active"]:
            state = f"is down (state {port['state']}, phys_state {port['physical_state']})"
        elif (port["link_layer"], port["rate_gbps"]) == (rail["link_layer"], rail["rate_gbps"]):
            continue  # it is as it was, and other ports have become the rails
        else:
            state = f"runs at {port['rate_gbps'] or 0:g} Gb/s {port['link_layer']}"
        had = f"{rail['rate_gbps'] or 0:g} Gb/s {rail['link_layer']}"
        name = f"{rail['device']}:{rail['port']}{' at ' + rail['pci'] if rail['pci'] else ''}"
        yield rail, f"{name} {state}; it had {had}"


@CHECKS.check(
    "hardware_memory_damaged",
    "warning",
    "the node's record of its hardware is damaged, so a loss would not be seen",
    "Check that the node has all its GPUs and rails, and run gpufabric accept -l with its name.",
)
def _memory_damaged(node: Subject) -> Iterator[str]:
    if "hardware" in node.observation and node.observation["hardware"]["damaged"]:
        yield "hardware.json under gpufabric_prefix does not match its checksum"
