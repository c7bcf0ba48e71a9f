"""The real NIXL and Mooncake wheels on lab nodes. Their GPUs are simulated, so all data moves from host memory."""

import pytest
from support.lab import rocm
from support.lab.building import PYTHON, SITE, evaluate
from support.lab.bundles import cut_off
from support.lab.kv_wheels import MOONCAKE, NIXL, OLDER_NIXL, offer_kv_wheels
from support.lab.machines import MI300X_PAIR, NO_GPU

pytestmark = pytest.mark.thorough
BOTH = ("nixl", "mooncake")
PORT = 29611
PROVE = {
    "gpufabric_python": PYTHON,
    "gpufabric_prove_tests": ",".join(BOTH),
    "gpufabric_prove_ranks_per_node": 1,
    "gpufabric_prove_timeout": 90,
    "gpufabric_prove_port": PORT,
}
SHORT_READ = """
import torch
from mooncake.engine import TransferEngine

whole = TransferEngine.transfer_sync_read
TransferEngine.transfer_sync_read = lambda *arguments: whole(*arguments[:-1], arguments[-1] - 4)
"""


def wanted(lab, *nodes):
    index = offer_kv_wheels(lab, *nodes)
    return {"gpufabric_index_url": index, "gpufabric_python": PYTHON, "gpufabric_components": ",".join(BOTH)}


def versions(node):
    names = ["nixl", "nixl-cu13", "mooncake-transfer-engine-cuda13"]
    expression = f"*map(importlib.metadata.version, {names})"
    return evaluate(node, "torch, nixl, mooncake.engine, importlib.metadata", expression).split()


def with_stub_driver(nodes):
    """For the ranks, the toolkit's stub stands in for libcuda: the simulated one has too little for UCX."""
    for node in nodes:
        node.run("install", "-D", "/usr/local/cuda/lib64/stubs/libcuda.so", "/opt/stub/libcuda.so.1")
    return {**PROVE, "gpufabric_prove_env": {"LD_LIBRARY_PATH": "/opt/stub"}}


def pairs(run):
    return {proof["test"]: proof for proof in run.report["proofs"] if proof["stage"] == "pair"}


def test_kv_bytes_move_between_two_nodes(lab):
    nodes = [lab.add(name, torch=True) for name in ("gpu01", "gpu02")]
    installed = lab.play("site.yml", settings=wanted(lab, *nodes)).succeeded()
    for node in nodes:
        assert installed.states(node) == dict.fromkeys(["python_env", *BOTH], "applied")
    assert versions(nodes[1]) == [NIXL, NIXL, MOONCAKE]

    run = lab.play("playbooks/prove.yml", settings=with_stub_driver(nodes))
    assert {name: (proof["ok"], proof["transport"]) for name, proof in pairs(run).items()} == {
        "nixl": (True, "UCX tcp from host memory"),
        "mooncake": (True, "TCP from host memory"),
    }, run.output
    assert all(proof["metrics"]["read_gb_per_s"] > 0 for proof in pairs(run).values())
    # These nodes have GPUs and RDMA ports, and neither was used.
    for node in nodes:
        assert run.status(node) == "degraded"
        assert {"proof_in_host_memory", "proof_over_sockets"} <= run.findings(node)
    assert "mooncake across nodes over TCP from host memory: read" in run.output


def test_a_node_that_blocks_only_the_libraries_is_named_and_so_is_one_wrong_value(lab):
    nodes = [lab.add(name, NO_GPU, torch=True) for name in ("gpu01", "gpu02", "gpu03")]
    settings = {"gpufabric_require_gpu": False}
    lab.play("site.yml", settings={**wanted(lab, *nodes), **settings}).succeeded()
    nodes[1].block_tcp(but=[PORT])  # the ranks still meet, so it is the transfer that fails
    settings.update(with_stub_driver(nodes), gpufabric_prove_timeout=50)
    for name in BOTH:  # one at a time, since a node that fails one test sits out the next
        run = lab.play("playbooks/prove.yml", settings={**settings, "gpufabric_prove_tests": name})
        told = run.finding(nodes[1], "proof_failed")
        print(told)
        assert [run.status(node) for node in nodes] == ["ready", "failed", "ready"], run.output
        assert f"{name} fails between the node and partners that work with others" in told
        assert "waited for the other ranks at" not in told

    nodes[0].write("/opt/stub/sitecustomize.py", SHORT_READ)
    settings["gpufabric_prove_env"]["PYTHONPATH"] = "/opt/stub"
    run = lab.play("playbooks/prove.yml", nodes=nodes[:1], settings={**settings, "gpufabric_prove_tests": "mooncake"})
    assert "the read gave 1 wrong" in run.finding(nodes[0], "proof_failed")


def test_life_cycle(lab):
    node = lab.add("gpu01", toolkit=False, torch=True)
    settings, before = wanted(lab, node), node.fingerprint("/opt/env")

    def play(playbook, *arguments, **more):
        return lab.play(playbook, *arguments, settings={**settings, **more})

    checked = play("site.yml", "--check")
    assert all(text in checked.output for text in (f"nixl {NIXL}", f"mooncake {MOONCAKE}", "libcurl4")), checked.output
    assert (node.fingerprint("/opt/env"), node.exists("/opt/gpufabric")) == (before, False)

    play("site.yml", nixl_version=OLDER_NIXL).succeeded()
    assert versions(node) == [OLDER_NIXL, OLDER_NIXL, MOONCAKE]
    assert node.run("find", f"{SITE}/_gpufabric", "-name", "torch-*", "-o", "-user", "root").stdout == ""
    master = node.run(f"{SITE}/_gpufabric/mooncake/current/bin/mooncake_master", "--version", user="alice")
    assert MOONCAKE in master.stdout
    again = play("site.yml", nixl_version=OLDER_NIXL).succeeded()
    assert (again.changed, again.modules["gpu01"]) == (0, ["observe", "verify"])

    node.run("rm", f"{SITE}/_gpufabric/mooncake/current/mooncake/engine.so", user="alice")
    assert play("playbooks/verify.yml", nixl_version=OLDER_NIXL).status(node) == "failed"
    assert play("site.yml").succeeded().status(node) == "ready"
    assert versions(node) == [NIXL, NIXL, MOONCAKE]

    play("playbooks/rollback.yml", gpufabric_components="nixl").succeeded()
    assert versions(node) == [OLDER_NIXL, OLDER_NIXL, MOONCAKE]

    play("uninstall.yml", gpufabric_components="auto").succeeded()
    assert node.run("find", SITE, "-maxdepth", "1", "-name", "*gpufabric*").stdout == ""
    assert evaluate(node, "torch", "torch.__version__").startswith("2.14.1")


def test_the_users_own_copy_stays_until_it_may_be_replaced(lab):
    node = lab.add("gpu01", toolkit=False, torch=True)
    settings = {**wanted(lab, node), "gpufabric_components": "nixl"}
    index = settings["gpufabric_index_url"]
    pip = [PYTHON, "-m", "pip", "install", "--no-deps", "--index-url", index, "--trusted-host", index.split("/")[2]]
    node.run(*pip, f"nixl=={OLDER_NIXL}", f"nixl-cu13=={OLDER_NIXL}", user="alice")
    kept = lab.play("site.yml", settings=settings).succeeded()
    assert "torch, nixl as alice" in kept.output
    assert not node.exists(f"{SITE}/_gpufabric/nixl")

    assert lab.play("site.yml", settings={**settings, "nixl_replace": True}).succeeded().status(node) == "ready"
    assert evaluate(node, "nixl", "nixl._bindings.__file__").startswith(f"{SITE}/_gpufabric/nixl/")
    assert node.run("find", SITE, "-maxdepth", "1", "-name", "nixl*").stdout == ""


def test_from_a_bundle(lab):
    online, bare = (lab.add(name, toolkit=False, torch=True) for name in ("online", "bare"))
    settings = {**wanted(lab, online), "gpufabric_bundle": lab.folder / "bundle"}
    lab.play("playbooks/bundle.yml", nodes=[online], settings=settings).succeeded()
    requests = cut_off(lab)
    assert lab.play("site.yml", nodes=[bare], settings=settings).succeeded().status(bare) == "ready"
    assert (versions(bare), requests()) == ([NIXL, NIXL, MOONCAKE], "")


def test_mori_is_refused_where_its_wheel_cannot_load(lab):
    node = lab.add("amd01", MI300X_PAIR, toolkit=False)
    rocm.install_rocm(node)
    settings = {"gpufabric_index_url": lab.index_url, "gpufabric_python": rocm.PYTHON, "gpufabric_components": "mori"}
    run = lab.play("site.yml", settings=settings)
    assert "not for cp311 on debian 12" in run.finding(node, "component_refused")
    assert (run.status(node), run.changed) == ("failed", 0)
