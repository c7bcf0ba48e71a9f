"""vLLM and SGLang: which of them an environment has, and what they ask of DeepEP."""

from __future__ import annotations

from typing import Collection, Iterator, NamedTuple

from ..._base.versions import is_version, numbers, satisfies
from ..._facts.records import Facts
from .pins import Pins


class Consumer(NamedTuple):
    title: str  # with its version
    calls: list[str]  # classes, and parameters of Buffer
    prefers: list[str]  # presets
    wheel: tuple[str, str] | None  # the distribution that it requires and the specifier, if that loads here


def is_grace_blackwell(facts: Facts) -> bool:
    return facts["os"]["machine"] == "aarch64" and any(gpu["arch"] in ("sm_100", "sm_103") for gpu in facts["gpus"])


def consumers_of(pins: Pins, facts: Facts) -> list[Consumer]:
    python = facts["python"]
    if not (python and (torch := python["torch"]) and torch["cuda"]):
        return []
    cuda, consumers = numbers(torch["cuda"])[0], []
    on_fabric = is_grace_blackwell(facts) and cuda != 12
    for name, known in pins["consumers"].items():
        if package := python["packages"].get(name):
            version, requires = package["version"], package.get("requires", {})
            calls = {**known["calls"], **(known.get("calls_on_grace_blackwell", {}) if on_fabric else {})}
            wheel = next(((own, requires[own]) for own in pins["distributions"] if own in requires), None)
            # Its wheel is built for its own torch.
            loads = satisfies(torch["version"] or "", requires.get("torch", "")) and cuda == pins["wheels_cuda"]
            title, prefers = f"{known['title']} {version}", _since(version, known.get("prefers", {}))
            consumers.append(Consumer(title, _since(version, calls), prefers, wheel if loads else None))
    return consumers


def _since(version: str, ranges: dict[str, str]) -> list[str]:
    # A build from a checkout without tags calls itself 0.0 or 0.1.devN, and is likelier new than old.
    untold = not is_version(version.partition("+")[0]) or satisfies(version, "<0.1.1")
    return [name for name, versions in ranges.items() if untold or satisfies(version, versions)]


def failing_calls(consumers: list[Consumer], absent: Collection[str]) -> Iterator[str]:
    """For each consumer that cannot call a DeepEP without these names, the start of a sentence."""
    for consumer in consumers:
        if name := next((name for name in consumer.calls if name in absent), None):
            use = f"uses deep_ep.{name}" if name[0].isupper() else f"passes {name} to deep_ep.Buffer"
            yield f"{consumer.title} {use}"


def installed_faults(pins: Pins, facts: Facts) -> Iterator[str]:
    """Why the consumers cannot use the DeepEP that the environment has, as far as its files tell."""
    python, consumers = facts["python"], consumers_of(pins, facts)
    if not python:
        return
    if (installed := python.get("deepep")) and (interface := installed.get("interface")):
        absent = {name for consumer in consumers for name in consumer.calls} - set(interface)
        yield from (f"{call}, which this DeepEP lacks" for call in failing_calls(consumers, absent))
    for name in pins["distributions"]:
        if (torch := python["torch"]) and torch["version"] and (package := python["packages"].get(name)):
            pin = package.get("requires", {}).get("torch", "")
            if not satisfies(torch["version"], pin):
                yield f"{name} was made for torch{pin}, and the environment has torch {torch['version']}"
