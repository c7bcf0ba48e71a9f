"""vLLM and SGLang: which of them an environment has, and what they ask of DeepEP."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ..._config.pins import pins
from ..._config.versions import is_version, major, satisfies


@dataclass
class Consumer:
    title: str  # with its version
    calls: list[str]  # classes, and parameters of Buffer
    prefers: list[str]  # presets
    wheel: tuple[str, str] | None  # the distribution that it requires and the specifier, if that loads here


def is_grace_blackwell(facts: dict[str, Any]) -> bool:
    return facts["os"]["machine"] == "aarch64" and any(gpu["arch"] in ("sm_100", "sm_103") for gpu in facts["gpus"])


def consumers_of(facts: dict[str, Any]) -> list[Consumer]:
    python = facts["python"] or {}
    torch, packages = python.get("torch"), python.get("packages", {})
    if not (torch and torch["cuda"]):
        return []
    on_fabric = is_grace_blackwell(facts) and major(torch["cuda"]) != 12
    known = pins("deepep")["consumers"]
    return [_consumer(known[name], packages[name], torch, on_fabric) for name in known if name in packages]


def _consumer(known: dict[str, Any], package: dict[str, Any], torch: dict[str, Any], on_fabric: bool) -> Consumer:
    data, version, requires = pins("deepep"), package["version"], package.get("requires", {})
    calls = {**known["calls"], **(known.get("calls_on_grace_blackwell", {}) if on_fabric else {})}
    wheel = next(((name, requires[name]) for name in data["distributions"] if name in requires), None)
    # Its wheel is built for its own torch.
    loads = satisfies(torch["version"], requires.get("torch", "")) and major(torch["cuda"]) == data["wheels_cuda"]
    prefers = _since(version, known.get("prefers", {}))
    return Consumer(f"{known['title']} {version}", _since(version, calls), prefers, wheel if loads else None)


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


def installed_faults(facts: dict[str, Any]) -> Iterator[str]:
    """Why the consumers cannot use the DeepEP that the environment has, as far as its files tell."""
    python, consumers = facts["python"], consumers_of(facts)
    if interface := (python.get("deepep") or {}).get("interface"):
        absent = {name for consumer in consumers for name in consumer.calls} - set(interface)
        yield from (f"{call}, which this DeepEP lacks" for call in failing_calls(consumers, absent))
    torch = (python["torch"] or {}).get("version")
    for name in pins("deepep")["distributions"]:
        pin = python["packages"].get(name, {}).get("requires", {}).get("torch", "")
        if torch and not satisfies(torch, pin):
            yield f"{name} was made for torch{pin}, and the environment has torch {torch}"
