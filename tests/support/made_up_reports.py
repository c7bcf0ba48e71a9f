"""Reports of made-up nodes that have no components."""

from support.fleet import observation
from support.gpu_diagnosis import report_of


def report(observations, mode="verify"):
    return report_of(observations, mode)


def node(facts=None, seen=None, **settings):
    return observation(facts, seen, **{"gpufabric_components": "none", **settings})


def rails(*numbers, rate=400):
    port = {"port": 1, "active": True, "link_layer": "InfiniBand", "rate_gbps": rate, "management": False}
    more = {"gid_index": 0, "driver": "mlx5_core", "pci": None, "netdev": None, "nearest_gpu": 0}
    return {"rdma.ports": [{"device": f"mlx5_{number}", **port, **more} for number in numbers]}


def found(result):
    return {name: ids for name, host in result["hosts"].items() if (ids := [f["id"] for f in host["findings"]])}


def evidence(result, name):
    return "\n".join(finding["evidence"] for finding in result["hosts"][name]["findings"])
