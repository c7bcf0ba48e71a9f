"""What a proof covers, and which of a node's kept proofs still hold."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from datetime import datetime

from ....module_utils._facts.rails import rails
from ....module_utils._facts.rdma import port_name
from ..._components.registry import COMPONENTS
from ..._model.history import Inspection
from ..._model.proof import KeptProof, key_of
from ..._model.refusals import NotUsable
from ..._model.step import digest
from ..._model.validation import validated
from ..._planning.targets import seen_by_jobs

STACK = "the installed components"


def coverage(inspection: Inspection) -> dict[str, str]:
    """Digests of all that a proof depends on, by the names that a message gives them."""
    observation = seen_by_jobs(inspection)
    facts, receipts = observation["facts"], observation["receipts"]
    python, driver, health = facts["python"], facts["driver"], facts["host_health"]
    ours = (name for name, component in COMPONENTS.items() if name in receipts and not component.fleet_wide)
    parts = {
        "the boot": facts["os"]["boot_id"],
        "the driver": driver and driver["version"],
        "the GPUs": [gpu["uuid"] for gpu in facts["gpus"]],
        "the rails": [(port_name(port), port["rate_gbps"]) for port in rails(facts["rdma"]["ports"])],
        "the environment": python and [python["executable"], python["packages"]],
        "the job settings": [health and health["variables"], inspection["settings"]["gpufabric_prove_env"]],
        STACK: {name: receipts[name]["digest"] for name in ours},
    }
    return {name: digest(value)[:16] for name, value in parts.items()}


def kept_proofs(inspection: Inspection) -> dict[str, KeptProof]:
    """A damaged one counts as none."""
    kept = {}
    for entry in inspection["observation"].get("proofs", {}).values():
        with contextlib.suppress(ValueError):
            proof = validated(KeptProof, entry)
            datetime.fromisoformat(proof["time"])
            if not _is_of_removed_software(proof, inspection):
                kept[key_of(proof)] = proof
    return kept


def _is_of_removed_software(proof: KeptProof, inspection: Inspection) -> bool:
    """No later test could take its place."""
    component, facts = COMPONENTS.get(proof["test"]), seen_by_jobs(inspection)["facts"]
    if not (component and component.has_rank_tests and (python := facts["python"])):
        return False
    try:
        return proof["variant"] not in (test.get("variant") for test in component.rank_tests(facts, python, ranks=2))
    except NotUsable:
        return True


def changed_since(proof: KeptProof, now: Mapping[str, str]) -> list[str]:
    """What a later release adds to the coverage does not outdate an earlier proof."""
    return [name for name, value in now.items() if proof["covers"].get(name, value) != value]
