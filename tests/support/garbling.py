"""Garble one node's answers, and see what that does to the controller and to the other nodes.

garbling.json has the answers of two lab nodes, shortened, with more components filled in.
"""

import json
import traceback
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import garbled
from ansible_collections.gpufabric.stack.plugins.module_utils._observation.records import Observation
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.answers import read_answer
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.history import History
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.reboots import due_for_reboot
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.rollout import staged_nodes
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report, statistics
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.compare import compare
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize, summarize_plans
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.documents import Documents
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from support.fleet import SEEN, inspection, received_probes
from support.records import completed
from support.reports import LOST_GPU, TIME

MARK = "zqzq"
TEXTS = [f"{{{{ {MARK} }}}}", f"a\n{MARK} b\n", f"../../{MARK}", f"/{MARK}", f"--{MARK}", f"\ud800\x00\x1b{MARK}"]
NUMBERS = [-1, 0, 0.5, 1 << 63, 10**400, float("inf"), float("nan")]
OTHER_TYPES = [None, [MARK], {MARK: MARK}]
GARBAGE = [*TEXTS, *NUMBERS, *OTHER_TYPES, True, "", "9" * 5000, [], {}, [[MARK]], {MARK: {MARK: [1]}}]
BAD, GOOD = "gpu01", ("gpu02", "gpu03")  # the bad one is first in line for every duty
ANSWERS = json.loads(Path(__file__).with_suffix(".json").read_text())
EXTRAS = {"extras_pip": ["wheel"], "gpufabric_python": "/opt/env/bin/python"}
CUDA = {**EXTRAS, "gpufabric_components": "auto,pplx,gdrcopy"}
SETTINGS = {
    "cuda": CUDA,
    "rocm": {**EXTRAS, "sglang_rocm_checkout": "/src/sglang", "aiter_warmup": True, "aiter_replace": True},
    "troubled": CUDA,  # the bad one has faults, so that their fields are there to garble
    "builders": CUDA,  # the good nodes also build for others
    "shared": CUDA,  # all have one environment, so the bad one may hold the others up
}


@cache
def settings(fleet):
    return resolve(SETTINGS[fleet])


@cache
def answers_text(fleet, name):
    answers = json.loads(json.dumps(ANSWERS.get(fleet, ANSWERS["cuda"])))
    seen = answers["observe"] = {**SEEN, **answers["observe"]}
    seen["facts"]["os"]["hostname"], seen["components"]["ssh_mesh"]["address"] = name, f"192.0.2.{int(name[3:])}"
    if fleet == "shared":
        seen["facts"]["python"]["shared"] = "nfs:/env"
        seen["environment_users"] = dict.fromkeys((BAD, *GOOD), "9.0\n")
    if fleet == "troubled" and name == BAD:
        seen["facts"].update(LOST_GPU, busy={"state": True, "reasons": ["a job"]})
        seen["facts"]["driver"]["error"] = {"kind": "mismatch", "message": "580 and 570"}
        seen["waiting"], seen["receipts"]["job_env"]["broken"] = {"deepep": 1}, "env.sh is missing"
        seen["components"]["extras"] = {"items": {}, "error": "unreadable"}
        answers["verify"]["peers"]["pairs"][0].update(status="dropped", gb_per_s=None, detail="no data arrived")
        answers["verify"]["components"]["ssh_mesh"] = {GOOD[0]: {"error": "refused", "port": 22345}}
    seen["components"] = {name: completed(COMPONENTS[name].observes, part) for name, part in seen["components"].items()}
    return json.dumps({**answers, "observe": completed(Observation, seen)})


def places(value, path=()):
    """Every leaf, and every list or object above one. Of a list's items, the first stands for all."""
    children = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def received(answer):
    try:
        return {"answer": read_answer(json.dumps(answer))}
    except (TypeError, ValueError) as error:
        return {"finding": garbled(error).record()}


def run(fleet, folder, place=(), garbage=None):
    """What the controller does in a run. Returns the orders and the report."""
    observations, probed = {}, {}
    for name in (BAD, *GOOD):
        answers = json.loads(answers_text(fleet, name))
        if name == BAD and place:
            reduce(getitem, place[:-1], answers)[place[-1]] = garbage
        reply, probed[name] = received(answers["observe"]), received(answers["verify"])
        probed[name] = received_probes(probed[name]["answer"]) if "answer" in probed[name] else probed[name]
        builder = "also" if fleet == "builders" and name != BAD else None
        observations[name] = inspection(settings(fleet), reply["answer"], builder) if "answer" in reply else reply
    resolver = Resolver(documents=Documents(folder))
    plans = plan_fleet(observations, resolver=resolver)
    orders = json.loads(json.dumps({name: instructions_for(plan, resolver) for name, plan in plans.items()}))
    assert resolver.known == {}
    assert {*staged_nodes(plans), *due_for_reboot(plans, asked=False)} <= set(plans)
    records = {name: History(orders[name], probes=probed[name]) for name in plans}
    report = json.loads(json.dumps(build_report(plans, records, "check", TIME), allow_nan=False))
    assert "\x1b" not in "".join(summarize_plans(plans))
    return orders, report


def own_steps(orders):
    """The mesh and the duties depend on who else can take part."""
    return {name: step for name, step in orders["steps"].items() if name != "ssh_mesh"}


def try_one(fleet, folder, healthy, place, garbage):
    orders, report = run(fleet, folder, place, garbage)
    report["changes"] = compare(healthy[1], report)
    assert "\x1b" not in "".join(summarize(report)).encode().decode()
    outputs = {name: render(report).encode() for name, render in RENDERERS.items()}
    ElementTree.fromstring(outputs["junit"])
    assert MARK not in json.dumps(statistics(report))
    for name in GOOD:
        assert MARK not in json.dumps(orders[name])
        if fleet != "shared":
            assert report["hosts"][name]["status"] == healthy[1]["hosts"][name]["status"]
            assert own_steps(orders[name]) == own_steps(healthy[0][name])


def everywhere(fleet):
    return list(places(json.loads(answers_text(fleet, BAD))))


def faults(fleet, folder, cases):
    """What went wrong, a line for each place and cause. A case is a place and its garbage."""
    healthy, found = run(fleet, folder), {}
    no_programs = mock.patch("subprocess.Popen", side_effect=AssertionError("the controller ran a program"))
    with no_programs, mock.patch.object(Path, "open", autospec=True, side_effect=Path.open) as opened:
        for place, garbage in cases:
            try:
                try_one(fleet, folder, healthy, place, garbage)
                assert not [call for call in opened.call_args_list if MARK in str(call.args[0])]
            except Exception as error:
                origin = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{Path(origin.filename).name}:{origin.lineno} {'.'.join(map(str, place))}"
                found.setdefault(where, f"{where} = {garbage!a:.30}: {error!a:.90}")
            opened.reset_mock()
    return [*found.values(), *(f"the roster {path.name}" for path in folder.iterdir() if MARK in path.read_text())]
