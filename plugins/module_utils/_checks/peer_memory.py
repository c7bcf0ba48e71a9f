"""Whether NICs need a kernel module to reach GPU memory."""

from __future__ import annotations

from .._base.versions import is_older
from .._facts.records import Facts
from .._kernel.observe import PEER_MODULES
from .host_view import adapters
from .subject import Subject


def why_no_dmabuf(facts: Facts) -> str | None:
    """None also where it cannot be told."""
    if facts["driver"] and facts["driver"]["flavor"] == "proprietary":
        return "DMA-BUF needs the open driver, and /proc/driver/nvidia/version names the proprietary one"
    kernel = facts["os"]["kernel"]
    if kernel and is_older(kernel, "5.12"):
        return f"DMA-BUF needs Linux 5.12, and this is {kernel}"
    return None


def why_a_peer_module_is_needed(node: Subject) -> str | None:
    relevant = node.facts["platform"] == "cuda" and node.facts["driver"] and adapters(node)
    return why_no_dmabuf(node.facts) if relevant else None


def loaded_peer_modules(node: Subject) -> list[str]:
    return [name for name in PEER_MODULES if name in node.observation["kernel"]["loaded"]]
