"""A step's inputs in words. The receipt keeps them, so that a later plan can say which one has changed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._model.step import Step, digest

LONGEST_VALUE = 120
MOST_CHANGES = 3
_DERIVED = ("artifact", "release")  # names that only follow from a build's inputs


def described_inputs(step: Step) -> dict[str, str]:
    """Tokens were masked when the settings were read."""
    if step.artifact is None:
        return dict(_flattened(step.inputs))
    build = {name: value for name, value in step.artifact.inputs.items() if name not in ("platform", "env")}
    own = {name: value for name, value in step.inputs.items() if name not in _DERIVED}
    return dict(_flattened({**step.artifact.built_on, **step.artifact.inputs["env"], **build, **own}))


def what_changed(before: Mapping[str, str] | None, after: Mapping[str, str]) -> str:
    """before is None in a receipt of an earlier release."""
    names = [] if before is None else [name for name in {**after, **before} if before.get(name) != after.get(name)]
    if before is None or not names:
        return "its inputs changed"
    changes = [f"{name} changed from {before.get(name, 'none')} to {after.get(name, 'none')}" for name in names]
    more = [f"{len(changes) - MOST_CHANGES} more changed"] if len(changes) > MOST_CHANGES else []
    return "; ".join(changes[:MOST_CHANGES] + more)


def _flattened(values: Mapping[str, object], stem: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{stem}{name}.")
        elif value not in (None, [], ()):
            text = " ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)
            yield f"{stem}{name}", text if len(text) <= LONGEST_VALUE else f"digest {digest(text)[:8]}"
