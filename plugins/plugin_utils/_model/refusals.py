"""The ways in which a component declines a target."""

from __future__ import annotations

from ...module_utils._base.finding import Finding


class Refusal(Exception):
    """Raised in place of a step."""


class NotUsable(Refusal):
    """The node has no use for the component. It is left out under `auto`, and refused when named."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy


class Provided(Refusal):
    """The node has a copy of its own that serves. The component is left out, also when it is named."""


class Conflict(Refusal):
    """Versions that do not go together. Under `auto` the node is degraded; when named, the component is refused."""

    def __init__(self, finding_id: str, summary: str, evidence: str, remedy: str) -> None:
        super().__init__(summary)
        self.finding = Finding(finding_id, "error", summary, evidence, remedy)
