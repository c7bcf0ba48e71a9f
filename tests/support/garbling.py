"""Garble one node's answers, and see what that does to the controller and to the other nodes.

garbling.json has the answers of two lab nodes, shortened, with more components filled in.
"""

import copy
import json
import traceback
from functools import cache, reduce
from itertools import product
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock
from xml.etree import ElementTree

from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import garbled
from ansible_collections.gpufabric.stack.plugins.module_utils._observation.records import (
    EnvironmentObservation,
    Observation,
    TargetObservation,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.answers import read_answer
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.component import Inquiry
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.history import History, key_of_environment
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.run import Run
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import Malformed
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.reboots import due_for_reboot
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.rollout import staged_nodes
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.arrival import (
    observe_request,
    read_observation,
    read_probes,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.environments import inspections_of
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.run_settings import run_settings
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report, statistics
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.compare import compare
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize, summarize_plans
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.documents import Documents
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from support.fleet import SITE
from support.records import completed
from support.reports import LOST_GPU, TIME

MARK = "zqzq"
TEXTS = [f"{{{{ {MARK} }}}}", f"a\n{MARK} b\n", f"../../{MARK}", f"/{MARK}", f"--{MARK}", f"\ud800\x00\x1b{MARK}"]
NUMBERS = [-1, 0, 0.5, 1 << 63, 10**400, float("inf"), float("nan")]
OTHER_TYPES = [None, [MARK], {MARK: MARK}]
MISPLACED = ["0", "sm_90", "gfx942", "cuda", "rocm", "none", "failed"]  # these pass for a version, an arch or a choice
ABSENT = ...
GARBAGE = [*TEXTS, *NUMBERS, *OTHER_TYPES, ABSENT, True, False, "", "9" * 5000, [], {}, [[MARK]]]
GARBAGE += [{MARK: {MARK: [1]}}]
OUR_BUGS = ("internal_error", "check_crashed")
BAD, GOOD = "gpu01", ("gpu02", "gpu03")  # the bad one is first in line for every build
ANSWERS = json.loads(Path(__file__).with_suffix(".json").read_text())
EXTRAS = {"extras_pip": ["wheel"], "gpufabric_python": "/opt/env/bin/python"}
CUDA = {**EXTRAS, "gpufabric_components": "auto,pplx,gdrcopy,node_health,nixl,mooncake"}
SETTINGS = {
    "cuda": CUDA,
    "rocm": {
        **EXTRAS,
        "sglang_rocm_checkout": "/src/sglang",
        "aiter_warmup": True,
        "aiter_replace": True,
        "mori_replace": True,
    },
    "troubled": CUDA,  # the bad one has faults, so that their fields are there to garble
    "equipped": CUDA,  # the bad one has each record that may be null or empty
    "container": {**CUDA, "gpufabric_container": "jobs"},
    "new": {"gpufabric_components": "auto,pplx"},  # no node has a Python environment yet
    "builders": CUDA,  # the good nodes also build for others
    "shared": CUDA,  # all have one environment, so the bad one may hold the others up
    "environments": {"gpufabric_environments": {"a": EXTRAS}, "gpufabric_components": CUDA["gpufabric_components"]},
}


@cache
def settings(fleet):
    return run_settings(SETTINGS[fleet], Run("site"), None)


@cache
def request(fleet):
    with TemporaryDirectory() as folder:
        return observe_request(
            Inquiry(settings(fleet).node, [BAD], Documents(Path(folder))), False, settings(fleet).environments
        )


def add_faults(answers):
    observed, probes = answers["observe"], answers["verify"]
    observed["facts"].update(LOST_GPU, busy={"state": True, "reasons": ["a job"]})
    observed["facts"]["driver"]["error"] = {"kind": "mismatch", "message": "580 and 570"}
    observed["waiting"], observed["receipts"]["job_env"]["broken"] = {"deepep": 1}, "env.sh is missing"
    observed["components"]["extras"] = {"items": {}, "error": "unreadable"}
    probes["peers"]["pairs"][0].update(status="dropped", gb_per_s=None, detail="no data arrived")
    probes["components"]["ssh_mesh"] = {GOOD[0]: {"error": "refused", "port": 22345}}


def add_equipment(answers):
    observed, probes, facts = answers["observe"], answers["verify"], answers["observe"]["facts"]
    linked = {"path": f"{SITE}/nvidia/nvshmem/lib", "version": "3.4.5"}
    extension = {"extension": f"{SITE}/deep_ep_cpp.so", "cubins": [90], "ptx": [90], "interface": ["Buffer"]}
    facts["python"]["deepep"] = {**extension, "links_nvshmem": True, "nvshmem": linked}
    for name, version in {"vllm": "0.11.0", "sglang": "0.5.4", "deep-ep": "1.2.1"}.items():
        facts["python"]["packages"][name] = {"version": version, "location": SITE, "requires": {"torch": ">=2"}}
    facts["toolkit"]["compat"] = "/usr/local/cuda/compat"
    for port in facts["rdma"]["ports"]:
        port.update(link_layer="Ethernet", gpu_distances=["PXB", "PXB"], device_file=True, firmware="28.43.1014")
    facts["gpu_health"]["pcie"]["acs"] = [{"pci": "0000:17:00.0", "control": 29}]
    facts["gpu_health"].update(
        fabric_manager={"running": True, "version": "580.178.04", "lacks": ["/opt/nvidia/nvlsm/sbin/nvlsm"]},
        imex={"running": True, "nodes": ["192.0.2.1"], "major": 234, "channels": [{"name": "channel0", "major": 234}]},
        docker={"systemd_scopes": 1},
    )
    gids = {"mlx5_0:1": {"address": "192.0.2.1", "type": "RoCE v1"}}
    facts["host_health"].update(
        memory_peers=["nv_mem"],
        network={
            "variables": {"NCCL_SOCKET_IFNAME": {"source": "/etc/nccl.conf", "value": "eth", "selects": ["eth0"]}},
            "loopback_name": {"address": "127.0.1.1", "interface": "eth0"},
            "roce": {"mlx5_0:1": {"interface": "eth0", "mtu": 4200, "subnet": "192.0.2.0/24", "answers_any_arp": True}},
        },
        firewall={"name": "ufw", "policy": "DROP", "first_port": 32768, "last_port": 60999},
        shm={"bytes": 1 << 30, "free_bytes": 1 << 29},
        need_open_module=[],
        missing_providers={"mlx5_core": "/etc/libibverbs.d/mlx5.driver"},
        small_memlock={"path": "/proc/7/limits", "bytes": 65536, "ignored": "/etc/security/limits.conf"},
        variables={
            "NCCL_IB_GID_INDEX": {"source": "/etc/nccl.conf", "value": "3", "gids": gids},
            "NCCL_IB_HCA": {"source": "/etc/nccl.conf", "value": "mlx5_0:1"},
        },
    )
    option = {"source": "/etc/modprobe.d/a.conf", "name": "NVreg_RegistryDwords", "value": "A=1"}
    observed["kernel"].update(loaded=["gdrdrv"], peer_modules=["nvidia_peermem"], driver_options=[option])
    observed["receipts"]["rdma"].update(undone={"digest": "e" * 64, "version": "distro"}, inputs={"stack": "distro"})
    part = {"name": "GPU 0 at 0000:18:00.0", "identity": "GPU-1", "serial": "1650"}
    event = {"place": "0000:18:00", "part": part, "cause": "Xid 79", "detail": "gone", "time": 1, "count": 2}
    incidents = [{**event, "kind": "flap", "state": state} for state in ("closed", "open")]
    observed["logbook"] = {"parts": {"0000:18:00": part}, "incidents": incidents, "unread": ["Xid events"]}
    observed.update(cxx="/usr/bin/g++-12", too_old=["numpy 1.0"])
    observed["components"]["job_env"].update(slurmd_memlock="65536", prolog_with_pyxis="/etc/slurm/prolog")
    probes["peers"].update(
        compat={"folder": "/usr/local/cuda/compat", "driver_version": "12.8", "used": True, "detail": None},
        unreachable=[{"index": 2, "message": "GPU is lost"}],
    )
    probes["components"]["rdma"]["devices"] = {"mlx5_0": "Permission denied"}


def add_environment(answers, asked):
    observed, probes = answers["observe"], answers["verify"]
    own = {key: observed[key] for key in EnvironmentObservation.__annotations__ if key in observed}
    parts = {
        name: completed(COMPONENTS[name].observes, observed["components"].get(name)) for name in asked["components"]
    }
    applied = {"values": {"gpufabric_components": "deepep"}, "given": {"deepep": ["deepep_repo"]}}
    observed["environments"] = {"a": {**own, "components": parts, "identity": SITE, "moves_from": "default"}}
    observed["homes"] = {
        name: {"python": f"/opt/{name}/bin/python", "components": ["deepep"], "applied": applied}
        for name in ("default", "a", "dropped")
    }
    probes["environments"] = {"a": {"busy": probes["busy"], "components": {}}}


@cache
def answers_text(fleet, name):
    answers = copy.deepcopy(ANSWERS.get(fleet, ANSWERS["cuda"]))
    observed, parts = answers["observe"], answers["observe"]["components"]
    observed["facts"]["os"]["hostname"], parts["ssh_mesh"]["address"] = name, f"192.0.2.{int(name[3:])}"
    if fleet == "shared":
        observed["facts"]["python"]["shared"] = "nfs:/env"
        observed["environment_users"] = dict.fromkeys((BAD, *GOOD), "9.0\n")
    if fleet == "rocm":  # MoRI has no wheel for the lab's release
        observed["facts"]["os"].update(id="ubuntu", version="24.04")
        observed["facts"]["python"].update(abi="cp312", version="3.12.3")
    if fleet == "new":
        observed["facts"]["python"] = None
    if fleet == "troubled" and name == BAD:
        add_faults(answers)
    if fleet == "equipped" and name == BAD:
        add_equipment(answers)
    for component in (*parts, *request(fleet)["components"], *request(fleet)["target"]["components"]):
        parts[component] = completed(COMPONENTS[component].observes, parts.get(component))
    if fleet == "environments":
        add_environment(answers, request(fleet)["environments"]["a"])
    if fleet == "container":
        observed["container"] = {
            **{key: observed[key] for key in TargetObservation.__annotations__ if key in observed},
            "id": "c" * 64,
        }
    return json.dumps({**answers, "observe": completed(Observation, observed)})


def places(value, path=()):
    """Every leaf, and every list or object above one. Of a list's items, the first stands for all."""
    children = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def received(read, answer):
    try:
        return read(read_answer(json.dumps(answer)))
    except Malformed as fault:
        return {"finding": garbled(fault).record()}


def arrive(fleet, name, place=(), garbage=None):
    """What the controller keeps of a node's two answers."""
    answers = json.loads(answers_text(fleet, name))
    if place and garbage is ABSENT:
        del reduce(getitem, place[:-1], answers)[place[-1]]
    elif place:
        reduce(getitem, place[:-1], answers)[place[-1]] = garbage
    builder = "also" if fleet == "builders" and name != BAD else None

    def inspect(answer):
        return {
            "settings": settings(fleet).node,
            "observation": read_observation(answer, request(fleet)),
            "builder": builder,
        }

    def probe(answer):
        return read_probes(answer, settings(fleet).environments)

    return received(inspect, answers.get("observe")), received(probe, answers.get("verify"))


def by_environment(fleet, inspection, probes):
    """Each one's inspection and probes; the node is under `default`."""
    named = settings(fleet).environments
    seen = (
        dict.fromkeys(("default", *named), inspection) if "finding" in inspection else inspections_of(inspection, named)
    )
    return {name: (one, probes.get("environments", {}).get(name, probes)) for name, one in seen.items()}


def records(fleet, place=(), garbage=None):
    """The inspections and the histories of the nodes and of their environments."""
    observations, histories = {}, {}
    for host in (BAD, *GOOD):
        answers = arrive(fleet, host, place if host == BAD else (), garbage)
        for name, (inspection, probes) in by_environment(fleet, *answers).items():
            key = key_of_environment(host, name)
            observations[key], histories[key] = (
                inspection,
                History(probes=probes, environment=name if key != host else None),
            )
    return observations, histories


def run(fleet, folder, place=(), garbage=None):
    """What the controller does in a run. Returns the instructions and the report."""
    observations, histories = records(fleet, place, garbage)
    resolver = Resolver(documents=Documents(folder))
    plans = plan_fleet(observations, resolver=resolver)
    instructions = json.loads(json.dumps({name: instructions_for(plan, resolver) for name, plan in plans.items()}))
    assert resolver.known == {}
    assert {*staged_nodes(plans), *due_for_reboot(plans, asked=False)} <= set(plans)
    for key, history in histories.items():
        history.instructions = instructions[key]
    report = json.loads(json.dumps(build_report(plans, histories, "check", TIME), allow_nan=False))
    assert "\x1b" not in "".join(summarize_plans(plans))
    return instructions, report


def own_steps(instructions):
    """The mesh depends on who else can take part."""
    return {name: step for name, step in instructions["steps"].items() if name != "ssh_mesh"}


def findings_in(report):
    return [found for host in report["hosts"].values() for kind in ("findings", "hidden") for found in host[kind]]


def try_one(fleet, folder, healthy, place, garbage):
    instructions, report = run(fleet, folder, place, garbage)
    bugs = [found for found in findings_in(report) if found["id"] in OUR_BUGS]
    assert not bugs, bugs[0]["evidence"]
    report["changes"] = compare(healthy[1], report)
    assert "\x1b" not in "".join(summarize(report)).encode().decode()
    outputs = {name: render(report).encode() for name, render in RENDERERS.items()}
    ElementTree.fromstring(outputs["junit"])
    assert MARK not in json.dumps(statistics(report))
    for host, name in product(GOOD, ("default", *settings(fleet).environments)):
        key = key_of_environment(host, name)
        assert MARK not in json.dumps(instructions[key])
        if fleet != "shared":
            assert report["hosts"][host]["status"] == healthy[1]["hosts"][host]["status"]
            assert own_steps(instructions[key]) == own_steps(healthy[0][key])


def everywhere(fleet):
    return list(places(json.loads(answers_text(fleet, BAD))))


def is_refused(fleet, place, garbage):
    return any("finding" in answer for answer in arrive(fleet, BAD, place, garbage))


def every_case(fleet):
    """Each garbage at each place. Where a fleet only repeats a place of the cuda fleet, a few kinds will do."""
    repeated = set() if fleet in ANSWERS else set(everywhere("cuda"))
    for place in everywhere(fleet):
        if fleet == "container" and place[:2] != ("observe", "container"):
            continue
        if fleet == "environments" and place[1:2] not in (("environments",), ("homes",)):
            continue
        in_environment = place[1:2] == ("environments",) and (place[0], *place[3:]) in repeated
        if place in repeated or in_environment or fleet == "container":
            yield from ((place, garbage) for garbage in (TEXTS[0], None, ABSENT, [], {}))
        else:
            kinds = GARBAGE + MISPLACED if is_refused(fleet, place, MARK) else GARBAGE
            yield from ((place, garbage) for garbage in kinds)


def faults(fleet, folder, cases):
    """What went wrong, a line for each place and cause. A case is a place and its garbage."""
    healthy, found, refused = run(fleet, folder), {}, set()
    assert not {"garbled_answer", *OUR_BUGS} & {finding["id"] for finding in findings_in(healthy[1])}
    no_programs = mock.patch("subprocess.Popen", side_effect=AssertionError("the controller ran a program"))
    with no_programs, mock.patch.object(Path, "open", autospec=True, side_effect=Path.open) as opened:
        for place, garbage in cases:
            try:
                if is_refused(fleet, place, garbage):
                    # All that goes further of a refused answer is the refusal, so one for each garbage will do.
                    if (place[0], repr(garbage)) in refused:
                        continue
                    refused.add((place[0], repr(garbage)))
                try_one(fleet, folder, healthy, place, garbage)
                assert not [call for call in opened.call_args_list if MARK in str(call.args[0])]
            except Exception as error:
                origin = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{Path(origin.filename).name}:{origin.lineno} {'.'.join(map(str, place))}"
                found.setdefault(where, f"{where} = {garbage!a:.30}: {error!a:.160}")
            opened.reset_mock()
    return [*found.values(), *(f"the roster {path.name}" for path in folder.iterdir() if MARK in path.read_text())]
