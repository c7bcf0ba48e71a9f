"""From a simulated machine's tree to the report's findings."""

import json
import os
from dataclasses import replace
from datetime import datetime
from unittest import mock

from ansible_collections.gpufabric.stack.plugins.module_utils._base import guard
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.criteria import node_criteria
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from support.fleet import observation, probed
from support.lab.tree import write_tree

TIME = "2026-01-01T00:00:00+00:00"
CASES_VARIABLE = "GPUFABRIC_TEST_CASES"  # names a file that gets each judged node, for test_node_diagnosis.py


class LiveTree(Sysroot):
    """A tree that stands for the running system, so that NVML is asked too."""

    def __init__(self, path):
        super().__init__(str(path))
        self.live = True

    def _on_disk(self, path):
        return self._base + self.real(path)


def host_tree(root, machine, files=None):
    """A host whose processes can be seen. files maps absolute paths to text or bytes; None leaves one out."""
    write_tree(machine, root)
    for name, content in {"/proc/1/comm": "systemd", **(files or {})}.items():
        if content is not None:
            path = root / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def with_gpu(machine, index, **changes):
    gpus = (replace(gpu, **changes) if number == index else gpu for number, gpu in enumerate(machine.gpus))
    return replace(machine, gpus=tuple(gpus))


class _ThisProcess:
    def __init__(self, target):
        self._target = target

    def call(self, method, *arguments, timeout):
        return getattr(self._target, method)(*arguments)

    def close(self):
        pass


def unforked():
    """Read facts in this process: forking pytest is most of a test's time."""
    return mock.patch.object(guard, "Child", _ThisProcess)


def report_of(nodes, mode="verify", **probes):
    records = probed(**probes)
    report = build_report(plan_fleet(nodes, applying=False), dict.fromkeys(nodes, records), mode, TIME)
    if CASES_VARIABLE in os.environ and mode == "verify":
        for name, node in nodes.items():
            _note_case(node, records.probes, report["hosts"][name])
    return report


def _note_case(node, probes, host):
    criteria = node_criteria(node["settings"], {name: entry["state"] for name, entry in host["components"].items()})
    given = [node["observation"], probes, criteria, datetime.fromisoformat(TIME).timestamp()]
    reported = {key: host[key] for key in ("status", "findings", "hidden", "waived")}
    with open(os.environ[CASES_VARIABLE], "a") as cases:
        print(json.dumps({"given": given, "reported": reported}), file=cases)


def diagnose_fleet(facts, peers=None, seen=None, **settings):
    """Each node's entry in the report of a verify run. facts maps names to what collect returned."""
    settings = {"gpufabric_components": "none", "gpufabric_python": None, **settings}
    # host_health has tests of its own.
    nodes = {name: observation({**own, "host_health": None}, seen, **settings) for name, own in facts.items()}
    return report_of(nodes, peers=peers)["hosts"]


def diagnose(facts, peers=None, seen=None, **settings):
    return diagnose_fleet({"gpu01": facts}, peers, seen, **settings)["gpu01"]


def evidence(host):
    return {finding["id"]: finding["evidence"] for finding in host["findings"]}


def hidden(host):
    return {finding["id"] for finding in host["hidden"]}
