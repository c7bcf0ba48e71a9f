"""An environment that nodes share has one writer and one build key, and changes only when all of them are idle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...module_utils._python.layout import users_folder
from .._components.python_env.component import registered_name
from .._model.component import Node, Sharing
from .._recipes.archs import hardware_archs, normalize

MOST_OBSTACLES = 5


def vet_sharing(node: Node) -> None:
    """Raise now for a garbled answer, while that concerns this node alone."""
    if (node.facts["python"] or {}).get("shared"):
        _sharing("", [node])


def share_environments(nodes: Iterable[Node]) -> None:
    users = defaultdict(list)
    for node in nodes:
        if identity := (node.facts["python"] or {}).get("shared"):
            users[str(identity)].append(node)
    for identity, group in users.items():
        sharing = _sharing(identity, group)
        for node in group:
            node.sharing = sharing


def _sharing(identity: str, group: list[Node]) -> Sharing:
    # Users that this run does not see count too, or --limit would rebuild for fewer archs under their jobs.
    registered, folder = group[0].seen["environment_users"], users_folder(group[0].facts["python"]["site_packages"])
    present = {registered_name(node) for node in group}
    absent = {name: text for name, text in registered.items() if name not in present}
    archs = {arch for node in group for arch in hardware_archs(node)}
    archs.update(normalize(arch) for text in absent.values() for arch in text.split())
    obstacles = [f"{node.name} shares the environment and is busy" for node in group if node.busy]
    if not group[0].settings["gpufabric_allow_busy"]:
        obstacles += (
            f"{name} shares the environment and is not in this run (if it is gone, delete {folder / name})"
            for name in absent
        )
    return Sharing(identity, archs, obstacles[:MOST_OBSTACLES], [node.seen["receipts"] for node in group])
