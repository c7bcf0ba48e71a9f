"""One build for each key in the fleet, with the stand-in DeepEP."""

import pytest
from support.lab.building import HOLD, SITE, builds, evaluate, settings
from support.lab.machines import B200_PAIR, NO_GPU


def test_deepep_check_apply_again_grow_break_repair(lab):
    hoppers = [lab.add(f"h{number}", torch=True) for number in range(1, 5)]
    blackwells = [lab.add(f"b{number}", B200_PAIR, torch=True) for number in (1, 2)]
    deepep = lab.project("deepep")
    deepep.tag("v1.2.1")
    tagged = deepep.commit
    wanted = settings(lab, project=deepep, deepep_version="v1.2.1")

    bare = hoppers[0].fingerprint("/opt", "/etc")
    check = lab.play("site.yml", "--check", nodes=["h1"], settings=wanted).succeeded()
    assert check.states("h1") == {"python_env": "pending", "nvshmem": "pending", "deepep": "pending"}
    assert hoppers[0].fingerprint("/opt", "/etc") == bare

    first = lab.play("site.yml", settings=wanted).succeeded()
    assert first.report["counts"] == {"ready": 6}
    assert builds(lab) == {"h1": ["deepep"], "b1": ["deepep"]}
    assert evaluate(blackwells[1], "deep_ep", "deep_ep.cpu_timeout()") == "100"
    assert hoppers[0].run("find", "/opt/env", "!", "-user", "alice").stdout == ""
    assert not hoppers[0].exists("/opt/env/bin/ninja")

    second = lab.play("site.yml", settings=wanted).succeeded()
    assert (second.changed, max(map(len, second.modules.values()))) == (0, 2)

    # Every play starts with an empty controller. The tag has moved, and the first node's copy is damaged.
    deepep.change({"NEWS": "later\n"})
    deepep.tag("v1.2.1")
    hoppers[0].run(
        "sh", "-c", "truncate -s 100 /opt/gpufabric/artifacts/*.tar; rm " + f"{SITE}/_gpufabric/*/current/*.so"
    )
    late = lab.add("h5", torch=True)
    grown = lab.play("site.yml", settings=wanted).succeeded()
    assert [grown.states(node)["deepep"] for node in (hoppers[0], hoppers[1], late)] == [
        "applied",
        "current",
        "applied",
    ]
    assert grown.report["hosts"]["h5"]["components"]["deepep"]["version"] == f"v1 v1.2.1@{tagged[:7]}"
    assert lab.play("site.yml", nodes=["h1"], settings={**wanted, "gpufabric_force": True}).succeeded().changed == 0
    assert builds(lab) == {"h1": ["deepep"], "b1": ["deepep"]}


@pytest.mark.thorough
def test_deepep_builder_without_gpu_survives_a_dropped_connection_and_is_replaced_when_it_dies(lab):
    store = {"/mnt/store": lab.shared_folder("store")}
    builder = lab.add("builder", NO_GPU, torch=True, shared=store)
    nodes = [lab.add(name, torch=True, shared=store) for name in ("gpu1", "gpu2")]
    builder.run("sh", "-c", "chown ops: /mnt/store; chmod 755 /mnt/store")
    inventory = lab.folder / "hosts.ini"
    inventory.write_text("[gpu_nodes]\ngpu1\ngpu2\n[gpufabric_builders]\nbuilder\n")
    wanted = settings(lab, project=lab.project("deepep"), gpufabric_store="/mnt/store", gpufabric_stall_timeout=3)

    builder.write(HOLD, "")
    play = lab.start_play("site.yml", inventory=inventory, settings=wanted)
    play.until(builder.builds)
    builder.run("pkill", "--uid", "ops", "--exact", "sshd")
    builder.run("rm", HOLD)
    first = play.wait().succeeded()
    assert builds(lab) == {"builder": ["deepep"]}
    assert "deepep" not in first.states(builder)
    assert builder.run("sh", "-c", "stat -c %U /mnt/store/deepep-*.tar").stdout == "ops\n"

    builder.write(HOLD, "")
    play = lab.start_play("site.yml", inventory=inventory, settings={**wanted, "gpufabric_rebuild": "deepep"})
    play.until(lambda: len(builder.builds()) == 2)
    builder.kill()
    second = play.wait()
    assert [second.status(node) for node in (builder, *nodes)] == ["unreachable", "ready", "ready"]
    assert sum(len(node.builds()) for node in nodes) == 1
    assert second.states("gpu2")["deepep"] == "applied"
