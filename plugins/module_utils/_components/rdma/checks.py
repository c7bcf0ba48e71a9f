"""Checks of what the verbs probe saw."""

from __future__ import annotations

from typing import Iterator, Optional, cast

from ..._checks.checklist import Checklist
from ..._checks.host_view import working_ports
from ..._checks.subject import Subject
from ..._probes.records import VerbsProbe

CHECKS: Checklist[None] = Checklist()


@CHECKS.check(
    "rdma_device_unusable",
    "warning",
    "an RDMA device cannot be opened",
    "Install its provider, load ib_uverbs, and in a container pass /dev/infiniband in.",
)
def _rdma_device_unusable(node: Subject) -> Iterator[str]:
    verbs = cast(Optional[VerbsProbe], node.component_probes.get("rdma"))
    if verbs and verbs.get("device_files"):
        for device in sorted({port["device"] for port in working_ports(node)}):
            if cause := verbs["devices"].get(device, "libibverbs does not list it"):
                yield f"{device}: {cause}"
