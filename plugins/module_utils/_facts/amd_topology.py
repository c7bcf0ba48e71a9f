"""How AMD cards are partitioned and linked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._base.sysroot import Sysroot, first_match, parse_fields
from .amd import card_of, gpu_nodes, kfd_folder
from .pci import DEVICES, scan_gpus

if TYPE_CHECKING:
    from .records import AmdCard

_XGMI = "11"  # a link's type in KFD


def read_cards(root: Sysroot) -> list[AmdCard]:
    """One entry for each card that KFD shows, in the order of the fact gpus."""
    kfd = kfd_folder(root)
    nodes = gpu_nodes(root, kfd)[0] if kfd else {}
    on_bus = {gpu.pci for gpu in scan_gpus(root)}
    owners = {name: card_of(name, node, on_bus) for name, node in nodes.items()}
    cards = list(dict.fromkeys(owners.values()))
    found: list[AmdCard] = []
    for index, card in enumerate(cards):
        own = [name for name in nodes if owners[name] == card]
        linked = {owners.get(peer) for name in own for peer in _xgmi_peers(root, f"{kfd}/topology/nodes/{name}")}
        minors = [nodes[name].get("drm_render_minor") for name in own]
        found.append(
            {
                "index": index,
                "partitions": len(own),
                "compute_partition": _mode(root, card, "compute"),
                "memory_partition": _mode(root, card, "memory"),
                "xgmi": [number for number, other in enumerate(cards) if other in linked and other != card],
                "render_nodes": [f"/dev/dri/renderD{minor}" for minor in minors if minor],
            }
        )
    return found


def _xgmi_peers(root: Sysroot, node: str) -> list[str]:
    folders = (f"{node}/io_links", f"{node}/p2p_links")
    paths = [f"{folder}/{name}/properties" for folder in folders for name in root.names(folder) or []]
    links = [parse_fields(root.text(path), " ") for path in paths]
    return [link.get("node_to", "") for link in links if link.get("type") == _XGMI]


def _mode(root: Sysroot, pci: str, kind: str) -> str | None:
    """Cards that cannot be partitioned have no such file."""
    return first_match(r"\A([A-Z]PX|NPS\d+)\Z", root.text(f"{DEVICES}/{pci}/current_{kind}_partition", 64))
