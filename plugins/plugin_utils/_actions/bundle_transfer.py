"""Move items between the bundle and one node. The connection streams them."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Protocol

from ...module_utils._base.files import remove
from ...module_utils._base.problem import Problem
from ...module_utils._build.records import ArtifactRecord, BuildInputs, Checksum
from ...module_utils._build.store import Store
from ...module_utils._operations.bundle.records import Delivery
from .._store.bundle import Bundle, BundleItem

_QUIET_LOGIN = "The login user's shell adds to it. Change its startup files so that `ssh NODE true` prints nothing."


class Link(Protocol):
    """To one node. Every method may raise Problem, or AnsibleConnectionFailure."""

    def offer(self, items: list[Delivery]) -> list[str]:
        """Have the node unpack those that were uploaded. Returns the names of the others that it needs."""

    def upload(self, file: Path) -> str:
        """Send a file, and return its path on the node."""

    def download(self, remote: str, file: Path) -> None:
        """Fetch a file."""


def deliver(link: Link, bundle: Bundle, items: list[Delivery]) -> None:
    """The node only chooses among the plan's items."""
    lacking = link.offer(items)
    if wanted := [item for item in items if item["name"] in lacking]:
        link.offer([{**item, "upload": link.upload(bundle.store.archive(item["name"]))} for item in wanted])


def fetch(link: Link, remote: str, store: Store, name: str, record: ArtifactRecord) -> None:
    """Bring a file from the node into a store, if it has the record's checksum."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=store.folder) as scratch:
        file = Path(scratch, name)
        link.download(remote, file)
        surplus = file.stat().st_size - record["size"]
        # A shell that prints at login breaks sftp. Ansible then reads the file through that shell, after its words.
        if surplus > 0:
            with file.open("rb") as whole:
                remove(file)
                whole.seek(surplus)
                with file.open("wb") as rest:
                    shutil.copyfileobj(whole, rest)
        if not store.adopt(name, file, record):
            evidence = f"{record['size'] + surplus} bytes arrived, and {record['size']} were expected"
            remedy = _QUIET_LOGIN if surplus > 0 else "Run again."
            raise Problem(
                "artifact_damaged", f"{name} was damaged on its way from the node", evidence if surplus else "", remedy
            )


def collect(
    link: Link, bundle: Bundle, name: str, remote: str, told: Checksum, label: str, inputs: BuildInputs | None = None
) -> None:
    """Bring a file from the node into the bundle, and list it in the manifest. A build has inputs."""
    record = ArtifactRecord(sha256=told["sha256"], size=told["size"], label=label)
    if inputs:
        record["inputs"] = inputs
    fetch(link, remote, bundle.store, name, record)
    with bundle.changing() as manifest:
        manifest["items"][name] = BundleItem(sha256=told["sha256"], size=told["size"], label=label)
