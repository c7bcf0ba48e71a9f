"""The RDMA user space."""

from __future__ import annotations

from ....module_utils._base.finding import Finding
from ..._config.pins import common_pins
from ..._model.component import Component, Node, Step

VENDOR_STACKS = {"mlnx_ofed": "MLNX_OFED", "doca": "DOCA", "efa": "EFA"}


class Rdma(Component):
    name = "rdma"
    changes_system = True

    def plan(self, node: Node) -> Step:
        rdma, lacks = node.facts["rdma"], node.seen["components"]["rdma"]["lacks"]
        if rdma["stack"] in VENDOR_STACKS:
            return _vendor_step(VENDOR_STACKS[rdma["stack"]], lacks)
        node.require_supported_os()
        packages = common_pins("os")["rdma_packages"]
        would_rename = bool(rdma["ports"]) and not node.seen["components"]["rdma"]["naming_rules"]
        return Step(
            "distro",
            inputs={"packages": packages},
            evidence={"packages": packages},
            parameters={"keep_names": would_rename and node.settings["rdma_keep_device_names"]},
            gentle=not lacks,
        )


def _vendor_step(vendor: str, lacks: list[str]) -> Step:
    """Distro packages conflict with a vendor's, so nothing is installed beside them."""
    step = Step(vendor, inputs={"packages": []}, evidence={}, parameters={"keep_names": False}, gentle=True)
    if lacks:
        summary = f"the {vendor} RDMA stack lacks parts, and was left alone"
        remedy = f"Add them with the {vendor} installer; the distribution's packages conflict with it."
        step.findings.append(Finding("rdma_vendor_stack_incomplete", "warning", summary, ", ".join(lacks), remedy))
    return step
