"""The RDMA user space."""

from __future__ import annotations

from functools import partial
from typing import cast

from ....module_utils._base.finding import Finding
from ....module_utils._components.rdma.observe import UDEV_MASK, Observed
from ....module_utils._facts.rdma import VENDOR_STACKS
from ....module_utils._probes.records import VerbsProbe
from ..._config.pins import os_packages
from ..._model.component import Component, Judgement
from ..._model.effects import Effects
from ..._model.node import Target
from ..._model.step import Step
from ..._recipes.downloads import os_package_downloads


class Rdma(Component):
    name = "rdma"
    is_early = True
    remembered = ("rdma_keep_device_names",)
    install = "packages"
    probes = VerbsProbe
    observes = Observed
    changes_system = True

    def plan(self, target: Target) -> Step:
        rdma, observed = target.facts["rdma"], target.observed(self.name, Observed)
        if rdma["stack"] in VENDOR_STACKS:
            return _vendor_step(VENDOR_STACKS[rdma["stack"]], observed["lacks"])
        target.require_supported_os()
        packages = os_packages("rdma_user_space")
        would_rename = bool(rdma["ports"]) and not observed["naming_rules"]
        keep_names = would_rename and target.settings["rdma_keep_device_names"]
        return Step(
            "distro",
            inputs={"packages": packages},
            evidence={"packages": packages},
            parameters={"keep_names": keep_names},
            safe_while_busy=not observed["lacks"],
            downloads=partial(os_package_downloads, target, packages),
            probe={},
            effects=Effects(files=[str(UDEV_MASK)] if keep_names else [], clears=["verbs_provider_missing"]),
        )

    def judge(self, target: Target, answer: object) -> Judgement:
        verbs = cast(VerbsProbe, answer)
        if verbs["error"]:
            summary, remedy = "the verbs libraries do not load", "Install libibverbs and its providers from one source."
            return Judgement([Finding("verbs_not_loadable", "error", summary, verbs["error"], remedy)])
        if target.facts["rdma"]["ports"] and not verbs.get("device_files"):
            return Judgement(not_tested=["opening the RDMA devices: there is no /dev/infiniband/uverbs*"])
        return Judgement()


def _vendor_step(vendor: str, lacks: list[str]) -> Step:
    """Distro packages conflict with a vendor's, so nothing is installed beside them."""
    step = Step(
        vendor, inputs={"packages": []}, evidence={}, parameters={"keep_names": False}, safe_while_busy=True, probe={}
    )
    if lacks:
        summary = f"the {vendor} RDMA stack lacks parts, and was left alone"
        remedy = f"Add them with the {vendor} installer; the distribution's packages conflict with it."
        step.findings.append(Finding("rdma_vendor_stack_incomplete", "warning", summary, ", ".join(lacks), remedy))
    return step
