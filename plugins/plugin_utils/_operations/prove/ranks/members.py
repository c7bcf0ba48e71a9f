"""Which tests a node can run, and how its ranks are started."""

from __future__ import annotations

from collections.abc import Mapping

from .....module_utils._checks.peer_memory import why_no_dmabuf
from .....module_utils._facts.pci import SWITCH
from .....module_utils._facts.rails import live_ports
from .....module_utils._facts.rdma import port_name
from .....module_utils._facts.records import Facts, Python
from .....module_utils._kernel.observe import PEER_MODULES
from .....module_utils._observation.records import Observation
from .....module_utils._operations.prove.records import RankSurvey
from ...._components.registry import COMPONENTS
from ...._config.settings import SettingError
from ...._model.history import Inspection
from ...._model.proof import RDMA, RankTest, Tried
from ...._model.refusals import NotUsable
from ...._model.step import digest
from ...._planning.targets import named_container, seen_by_jobs
from .. import addresses
from ..leaving import LeftOut
from ..tests import PREFIX, TESTS, asked_tests
from .records import Member, Network

_COLLECTIVES = "gpufabric/files/prove_collectives.py"


def uses_slurm(inspection: Inspection) -> bool:
    return bool(inspection["settings"][f"{PREFIX}launcher"] == "slurm")


def wanted_tests(inspection: Inspection) -> list[str]:
    asked = asked_tests(inspection["settings"])
    wanted = {*asked, *(_automatic(inspection) if "auto" in asked else ())}
    return [name for name in TESTS if name in wanted]


def _automatic(inspection: Inspection) -> list[str]:
    """The collectives are among them even where they cannot run, so that the report says why."""
    facts = seen_by_jobs(inspection)["facts"]
    names = ["gpu", "nccl"] if facts["gpus"] else ["gloo"]
    if facts["rdma"]["ports"] and not uses_slurm(inspection):
        names.append(RDMA)
    for name in (name for name in TESTS if name in COMPONENTS and COMPONENTS[name].has_rank_tests):
        try:
            tests_for(name, inspection, named=False)
        except LeftOut:
            continue
        names.append(name)
    return names


def tests_for(name: str, inspection: Inspection, named: bool) -> list[RankTest]:
    """Raises LeftOut, with a finding if the user has named the test."""
    try:
        return _tests(name, seen_by_jobs(inspection)["facts"], inspection["settings"][f"{PREFIX}ranks_per_node"])
    except NotUsable as reason:
        raise LeftOut(str(reason), "proof_not_run" if named else None) from None


def _tests(name: str, facts: Facts, wanted: int | None) -> list[RankTest]:
    python, gpus = facts["python"], len(facts["gpus"])
    if not python or not python["torch"]:
        raise NotUsable("there is no Python with torch; set gpufabric_python")
    ranks = wanted or gpus or 1
    if name == "gloo":
        return [
            RankTest(name=name, program=_COLLECTIVES, function=name, ranks=ranks, tried="everywhere", compared=["pair"])
        ]
    if gpus or name not in COMPONENTS or COMPONENTS[name].tests_need_gpus:
        _require_gpus(facts, python)
    tried: Tried = "everywhere" if facts["platform"] == "cuda" else "nowhere"
    if name == "gpu":
        program, ranks = "gpufabric/files/prove_gpu.py", min(ranks, gpus)
        test = RankTest(name=name, program=program, function="matrix_product", ranks=ranks, tried=tried)
        return [{**test, "per_gpu": True, "compared": ["alone"], "most_nodes": 1}]
    if name == "nccl":
        test = RankTest(name=name, program=_COLLECTIVES, function=name, ranks=ranks, tried=tried)
        return [{**test, "compared": ["alone", "pair"], "uses_rails": True}]
    return COMPONENTS[name].rank_tests(facts, python, ranks)


def _require_gpus(facts: Facts, python: Python) -> None:
    if not facts["gpus"] or not facts["driver"] or facts["driver"]["error"]:
        raise NotUsable("the node has no working GPU")
    if any(gpu["mig"] for gpu in facts["gpus"]):
        raise NotUsable("a GPU is in MIG mode")
    if python["torch"] and not (python["torch"]["cuda"] or python["torch"]["hip"]):
        raise NotUsable("the environment's torch is built without GPU support")


def survey_request(inspection: Inspection) -> Mapping[str, object]:
    settings, python = inspection["settings"], seen_by_jobs(inspection)["facts"]["python"]
    return {
        "user": settings[f"{PREFIX}user"],
        "owner": python["uid"] if python else 0,
        "container": named_container(settings),
        "slurm": uses_slurm(inspection),
        "address": settings[addresses.SETTING],
    }


def admit(test: RankTest, inspection: Inspection, survey: RankSurvey) -> Member:
    """Raises LeftOut, SettingError or Malformed."""
    settings, observation = inspection["settings"], seen_by_jobs(inspection)
    facts, container = observation["facts"], settings["gpufabric_container"]
    if survey["user"] is None:
        raise SettingError(f"{PREFIX}user cannot be used: {(survey['refusal'] or '')[:300]}")
    if uses_slurm(inspection) and container:
        raise SettingError(f"{PREFIX}launcher=slurm does not go with gpufabric_container")
    if uses_slurm(inspection) and not survey["slurm_name"]:
        raise LeftOut(f"Slurm cannot be asked for the node: {(survey['slurm_error'] or '')[:300]}", "proof_not_run")
    python = facts["python"]["executable"] if facts["python"] else ""
    model = [gpu["name"] for gpu in facts["gpus"][:1]]
    return {
        "test": test,
        "kind": digest(
            [test, model, len(facts["gpus"]), settings["gpufabric_drift_group"], uses_slurm(inspection) and python]
        ),
        "python": python,
        "user": survey["user"],
        "env": {name: str(int(v) if isinstance(v, bool) else v) for name, v in settings[f"{PREFIX}env"].items()},
        "gpus": {gpu["uuid"]: gpu["index"] for gpu in facts["gpus"] if gpu["uuid"]},
        "gpu_count": len(facts["gpus"]),
        "address": survey["address"] and addresses.reachable(survey["address"]),
        "container": [survey["engine"], container] if container and survey["engine"] else None,
        "slurm_name": survey["slurm_name"],
        "network": _network(observation),
    }


def _network(observation: Observation) -> Network:
    facts = observation["facts"]
    ports, driver = facts["rdma"]["ports"], facts["driver"]
    live = live_ports(ports)
    peer_memory = bool(set(PEER_MODULES) & set(observation["kernel"]["loaded"]))
    return {
        "live_ports": [port_name(port) for port in live],
        "gb_per_s": sum(port["rate_gbps"] or 0 for port in live) / 8,
        "gpudirect": peer_memory or bool(driver and driver["flavor"] == "open" and not why_no_dmabuf(facts)),
        "near": any(SWITCH in (port["gpu_distances"] or ()) for port in live),
    }
