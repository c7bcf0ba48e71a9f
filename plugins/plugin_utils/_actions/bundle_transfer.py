"""Move items between the bundle and one node. The connection streams them."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, Protocol

from ...module_utils._base.problem import Problem
from .._store.bundle import Bundle, is_record


class Link(Protocol):
    def depot(self, **arguments: Any) -> dict[str, Any]:
        """Run the bundle module. Raises Problem, or AnsibleConnectionFailure."""

    def upload(self, file: Path) -> str:
        """Send a file, and return its path on the node."""

    def download(self, remote: str, file: Path) -> None:
        """Fetch a file."""


def deliver(link: Link, bundle: Bundle, items: list[dict[str, Any]]) -> None:
    """The node only chooses among the plan's items."""
    lacking = link.depot(state="delivered", items=items)["lacking"]
    if wanted := [item for item in items if item["name"] in lacking]:
        sent = [{**item, "upload": link.upload(bundle.store.archive(item["name"]))} for item in wanted]
        link.depot(state="delivered", items=sent)


def collect(link: Link, bundle: Bundle, name: str, remote: str, told: dict[str, Any], **about: Any) -> None:
    """Bring a file from the node into the bundle, and list it in the manifest."""
    if not is_record(told):
        raise Problem("garbled_answer", f"the record of {name} makes no sense")
    record = {"sha256": told["sha256"], "size": told["size"], "label": about.pop("label")}
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=bundle.store.folder) as scratch:
        link.download(remote, Path(scratch, name))
        if not bundle.store.adopt(name, Path(scratch, name), {**record, **about}):
            raise Problem("artifact_damaged", f"{name} was damaged on its way from the node", "", "Run again.")
    with bundle.changing() as manifest:
        manifest["items"][name] = record
