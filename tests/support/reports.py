"""Reports of made-up fleets, for testing the outputs."""

import itertools
import json
import random
from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import STATUSES, Finding
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from support.fleet import gpus, observation, probed

TIME = "2026-01-01T00:00:00+00:00"
HOSTILE = '</pre></script><img src=x onerror="document.title=1">\'&amp;]]>\\'
CONTROLS = "\x00\x1b[2J\r\n\ud800\uffff\u202e"
LOST_GPU = {"lost_gpus": [{"pci": "0000:2a:00.0", "reason": "it has fallen off the bus"}]}


def node(facts=None):
    return observation({"gpus": gpus(*["sm_90"] * 8), **(facts or {})}, gpufabric_components="none")


def built(observations, mode="verify", **records):
    """What build_report writes for these nodes."""
    noted = replace(probed(), **records)
    report = build_report(plan_fleet(observations, applying=False), dict.fromkeys(observations, noted), mode, TIME)
    return json.loads(json.dumps(report))


def troubled(size=12):
    """A fleet with something in every section. The 2nd to 6th nodes have the faults."""
    names = [f"gpu{number:0{len(str(size))}}" for number in range(1, size + 1)]
    noise = random.Random(0)
    report = built({"healthy": node(), "lost": node(LOST_GPU)})
    healthy, lost = report["hosts"]["healthy"], report["hosts"]["lost"]
    hosts = {name: {**healthy, "status": "ready", "findings": [], "peer_access": _peers(noise)} for name in names}
    narrow = Finding("pcie_narrow", "warning", "a PCIe link is below its width", "x8 of x16", "Reseat the card.")
    away = Finding("unreachable", "error", "the node cannot be reached", "Connection timed out", "Check the node.")
    consequence = {**Finding("gpu_count", "error", "a GPU is missing").record(), "cause": "gpu_lost"}
    hosts[names[1]] = {**lost, "hidden": [consequence]}
    hosts[names[2]].update(status="degraded", findings=[narrow._asdict()])
    hosts[names[2]]["peer_access"]["pairs"][9]["gb_per_s"] = 24.0
    hosts[names[2]]["peer_access"]["pairs"][20].update(status="dropped", gb_per_s=None)
    hosts[names[3]].update(status="degraded", findings=[narrow._replace(evidence="x4 of x16")._asdict()])
    hosts[names[4]].update(status="unreachable", findings=[away._asdict()], facts=None, peer_access=None)
    hosts[names[5]].update(waived=[{**narrow._asdict(), "reason": "a riser is on order"}])
    statuses = [host["status"] for host in hosts.values()]
    drivers = [
        {"value": "580.178.04", "hosts": names[:3] + names[5:], "odd": False},
        {"value": "570.1", "hosts": [names[3]], "odd": True},
    ]
    change = {"subject": "driver", "before": "580.178.04", "after": "570.1", "hosts": [names[3]]}
    return {
        **report,
        "mode": "fabric",
        "hosts": hosts,
        "counts": {status: statuses.count(status) for status in STATUSES if status in statuses},
        "scope": {"whole": False, "nodes": size, "expected": size + 4},
        "drift": [{"group": "NVIDIA H100", "property": "driver", "values": drivers}],
        "changes": {"since": "2025-12-31T00:00:00+00:00", "items": [change]},
        "fabric": {"rounds": 2, "median_gbps": 380.0, "pairs": list(_transfers(names, noise))},
    }


def hostile():
    """Markup and control characters wherever a node or an inventory can put text."""
    text = json.dumps(troubled())
    for word in ("gpu03", "x8 of x16", "Reseat", "pcie_narrow", "570.1", "NVIDIA H100", "mlx5_1", "a riser", "RDMA"):
        text = text.replace(word, json.dumps(HOSTILE + CONTROLS)[1:-1])
    return json.loads(text)


def _peers(noise):
    pairs = [
        {"source": source, "target": target, "link": "nvswitch", "status": "ok", "gb_per_s": noise.uniform(340, 370)}
        for source, target in itertools.permutations(range(8), 2)
    ]
    return {"pairs": pairs}


def _transfers(names, noise):
    """Rail 1 of the third node is slow."""
    for turn, rail in itertools.product(range(2), range(8)):
        ring = names[turn:] + names[:turn]
        for client, server in zip(ring[::2], ring[1::2], strict=False):
            ok = rail != 1 or names[2] not in (client, server)
            yield {
                "round": turn,
                "rail": rail,
                "client": client,
                "client_port": f"mlx5_{rail}:1",
                "server": server,
                "server_port": f"mlx5_{rail}:1",
                "memory": "gpu",
                "gbps": noise.uniform(370, 390) if ok else 92.0,
                "floor_gbps": 300.0,
                "ok": ok,
                "retest": False,
                "error": None,
            }
