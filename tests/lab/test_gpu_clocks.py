from support.lab.machines import BUSY_PAIR, H100_PAIR
from support.lab.sim.clocks import HOPPER_AT_MAX, LOG, STATE, parse_clocks, setter_calls

WANTED = {"gpufabric_components": "gpu_clocks"}
UNIT = "gpufabric-gpu-clocks.service"


def test_gpu_clocks_check_busy_apply_reboot_again_break_repair(lab):
    node = lab.add("gpu01", toolkit=False)
    node.write(LOG, "")  # the simulator logs only where the file exists

    def state(*arguments):
        return lab.play("site.yml", *arguments, settings=WANTED).succeeded().states(node)["gpu_clocks"]

    assert state("--check") == "pending"
    node.set_machine(BUSY_PAIR)
    assert state() == "deferred"
    assert "nvmlDeviceGetPersistenceMode" in node.read(LOG)
    assert setter_calls(node.read(LOG)) == []

    node.set_machine(H100_PAIR)
    assert state() == "applied"
    assert parse_clocks(node.read(STATE)) == [HOPPER_AT_MAX] * 2

    node.stop()
    node.start()
    node.run("systemctl", "is-system-running", "--wait", check=False)
    assert node.run("systemctl", "is-active", UNIT).stdout.strip() == "active"
    assert parse_clocks(node.read(STATE)) == [HOPPER_AT_MAX] * 2

    calls = setter_calls(node.read(LOG))
    assert state() == "current"
    assert setter_calls(node.read(LOG)) == calls

    node.run("rm", STATE, "/opt/gpufabric/libexec/gpu_clocks/__main__.py")
    assert state() == "applied"
    assert parse_clocks(node.read(STATE)) == [HOPPER_AT_MAX] * 2
    assert node.exists("/opt/gpufabric/libexec/gpu_clocks/__main__.py")
