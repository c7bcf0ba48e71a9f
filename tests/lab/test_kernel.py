"""gdrcopy, gpudirect and reboots, on virtual machines with a real kernel and stand-ins for nvidia and GDRCopy."""

import subprocess
from dataclasses import replace

import pytest
from support.lab.building import builds
from support.lab.machines import BUSY_PAIR, H100_PAIR, NO_GPU
from support.lab.repositories import real_nvidia_sources

OPEN_DEVICE = ("python3", "-c", "open('/dev/gdrdrv', 'r+b', buffering=0)")
USERS_OPTIONS = 'options nvidia NVreg_RegistryDwords="RmSiteTuning=7"\n'


def gdrcopy_settings(lab):
    project = lab.project("gdrcopy")
    project.tag("v2.5.2")
    return {"gdrcopy_repo": project.url}


@pytest.fixture(scope="module")
def converged(module_lab):
    """A virtual machine after its first run. A container builds the packages, which is many times quicker."""
    lab, node = module_lab, module_lab.add("vm1", vm=True)
    lab.add("builder", NO_GPU)
    inventory = lab.folder / "hosts.ini"
    inventory.write_text("[gpu_nodes]\nvm1\n[gpufabric_builders]\nbuilder\n")
    # An older driver's real sources, in the place where upstream's Makefile looks first.
    stale = ["tar", "-c", "-C", real_nvidia_sources() / "usr/src", "--exclude=src", "--exclude=nvidia-[udm]*/*.[ch]"]
    tree = subprocess.run(
        [*stale, "--transform=s/^..nvidia-current-open/nvidia/", "."], capture_output=True, check=True
    )
    node.run("tar", "-x", "-C", "/usr/src", input=tree.stdout)
    node.write("/etc/modprobe.d/site.conf", USERS_OPTIONS)
    settings = {**gdrcopy_settings(lab), "gpufabric_components": "gpudirect,gdrcopy", "gpudirect_ibgda": True}
    settings["gpudirect_path"] = "nvidia_peermem"

    def play(*arguments, playbook="site.yml", **more):
        return lab.play(playbook, *arguments, inventory=inventory, settings={**settings, **more})

    bare = node.fingerprint("/etc", "/boot", "/opt", "/var/lib/dpkg")
    assert play("--check", "--diff").succeeded().states(node) == {"gpudirect": "pending", "gdrcopy": "pending"}
    assert node.fingerprint("/etc", "/boot", "/opt", "/var/lib/dpkg") == bare
    return node, play, play().succeeded()


@pytest.mark.thorough
def test_gdrcopy_and_gpudirect_from_bare_through_a_reboot(module_lab, converged):
    node, play, first = converged
    assert len(node.run("sh", "-c", "ls -d /usr/src/nvidia-*/nvidia/nv-p2p.h").stdout.split()) == 2
    assert (first.status(node), builds(module_lab)) == ("reboot_required", {"builder": ["gdrcopy"]})
    node.run(*OPEN_DEVICE, user="alice")
    assert node.run("dpkg-query", "--show", "gdrcopy").stdout.split()[1] == "2.5.2"
    assert [line.rpartition(", ")[2] for line in node.run("dkms", "status", "gdrdrv").stdout.splitlines()] == [
        "amd64: installed"
    ]

    log = "/var/log/scheduler"
    commands = {f"gpufabric_{verb}_command": ["sh", "-c", f"echo {verb} >>{log}"] for verb in ("drain", "resume")}
    second = play(gpufabric_allow_reboot=True, **commands).succeeded()
    assert second.states(node) == {"gpudirect": "current", "gdrcopy": "current"}
    assert (second.status(node), node.read(log)) == ("ready", "drain\nresume\n")
    assert 'RegistryDwords: "RmSiteTuning=7;PeerMappingOverride=1;"' in node.read("/proc/driver/nvidia/params")
    assert node.read("/etc/modprobe.d/site.conf") == USERS_OPTIONS
    assert node.exists("/sys/module/nvidia_peermem")
    node.run(*OPEN_DEVICE, user="alice")

    third = play(gpufabric_allow_reboot=True).succeeded()
    assert (third.changed, third.modules["vm1"]) == (0, ["observe", "verify"])


@pytest.mark.thorough
def test_gdrcopy_repairs_a_deleted_device_node_but_not_on_a_busy_node(converged):
    node, play, _first = converged
    node.run("rm", "/dev/gdrdrv")
    node.set_machine(BUSY_PAIR)
    assert "gdrcopy waits" in play("--limit", "vm1").succeeded().finding(node, "deferred")
    assert not node.exists("/dev/gdrdrv")
    node.set_machine(H100_PAIR)
    assert play("--limit", "vm1", gpufabric_force=True).succeeded().changed == 1
    node.run(*OPEN_DEVICE, user="alice")


@pytest.mark.thorough
def test_gdrcopy_with_a_failing_module_build_keeps_the_old_one(module_lab, converged):
    node, play, _first = converged
    broken = module_lab.project("gdrcopy")
    broken.change({"src/gdrdrv/gdrdrv.c": lambda old: f"#error planted fault\n{old}"})
    broken.tag("v2.5.2")
    assert "#error planted fault" in play(gdrcopy_repo=broken.url).finding(node, "dkms_build_failed")
    assert node.run("dpkg", "--audit").stdout == ""
    node.run(*OPEN_DEVICE, user="alice")


@pytest.mark.thorough
def test_reboot_skips_a_busy_node_and_stops_at_an_unhealthy_one(lab):
    nodes = busy, sick, last = [lab.add(name, vm=True) for name in ("vm1", "vm2", "vm3")]
    settings = {"gpufabric_components": "gpudirect", "gpudirect_ibgda": True, "gpufabric_settle_timeout": 1}
    assert lab.play("site.yml", settings=settings).succeeded().report["counts"] == {"reboot_required": 3}
    boots = [node.read("/proc/sys/kernel/random/boot_id") for node in nodes]
    busy.set_machine(BUSY_PAIR)
    sick.set_machine(replace(H100_PAIR, dropped_writes=((0, 1),)))

    run = lab.play("playbooks/reboot.yml", settings={**settings, "gpufabric_allow_busy": True})

    assert [node.read("/proc/sys/kernel/random/boot_id") != boot for node, boot in zip(nodes, boots, strict=True)] == [
        False,
        True,
        False,
    ]
    assert "4242" in run.finding(busy, "deferred")
    assert "writes do not arrive" in run.finding(sick, "reboot_failed")
    assert "stopped before this node" in run.finding(last, "reboot_required")


def test_gdrcopy_in_a_container_and_an_apt_plan_that_would_touch_the_driver(lab):
    container, trapped = lab.add("container"), lab.add("trapped")
    control = "Package: {}\nVersion: 999\nArchitecture: all\nMaintainer: Lab <lab@example.org>\nDescription: x\n{}"
    index = ""
    for name, depends in (("perftest", "Depends: nvidia-dkms-580\n"), ("nvidia-dkms-580", "")):
        index += f"{control.format(name, depends)}Filename: {name}.deb\nSize: 1\n\n"
    trapped.write("/srv/repo/Packages", index)
    trapped.write("/etc/apt/sources.list.d/vendor.list", "deb [trusted=yes] file:/srv/repo ./\n")
    packages = trapped.read("/var/lib/dpkg/status")
    hostfile = lab.folder / "hostfile"
    hostfile.write_text("container gpufabric_components=gdrcopy\ntrapped gpufabric_components=rdma\n")

    run = lab.play("site.yml", inventory=hostfile, settings=gdrcopy_settings(lab))

    assert "install or change nvidia-dkms-580" in run.finding(trapped, "apt_would_harm")
    assert trapped.read("/var/lib/dpkg/status") == packages
    assert (run.status(container), run.findings(container)) == ("ready", {"gdrcopy_needs_host"})
    assert container.exists("/usr/include/gdrapi.h")
    assert not container.exists("/usr/src/gdrdrv-2.5.2")


def start_gpu_container(node, name, *allowed):
    """What Docker and NVIDIA's hook leave: a scope with a list of devices, and a GPU in the container's own /dev."""
    inside = "mount -t tmpfs tmpfs /dev && mknod /dev/nvidia0 c 195 0 && touch /run/$0 && exec sleep infinity"
    devices = [f"--property=DeviceAllow={entry}" for entry in ("char-* m", "/dev/null rwm", *allowed)]
    scope = ["systemd-run", "--scope", f"--unit={name}", "--property=DevicePolicy=strict", *devices]
    node.run("systemd-run", *scope, "unshare", "--mount", "sh", "-c", inside, name)
    node.run("timeout", "30", "sh", "-c", f"until [ -e /run/{name} ]; do sleep 0.1; done")


def reloads(node):
    return node.run("journalctl", "--boot", "_PID=1").stdout.count("Reloading")


def test_an_install_that_reloads_systemd_waits_for_a_container_that_would_lose_its_gpus(lab):
    node = lab.add("gpu01")
    # GDRCopy's build needs man-db, which reloads systemd too. Its other packages do not.
    node.run("sh", "-c", "apt-get update && apt-get install --yes --no-install-recommends man-db")
    before = reloads(node)
    start_gpu_container(node, "docker-hook")
    start_gpu_container(node, "docker-cdi", "/dev/char/195:0 rw")
    settings = {**gdrcopy_settings(lab), "gpufabric_components": "rdma,gdrcopy"}

    run = lab.play("site.yml", settings=settings).succeeded()
    reason = run.finding(node, "deferred")
    assert "rdma-core, udev would reload systemd; the container in docker-hook.scope would lose /dev/nvidia0" in reason
    assert "docker-cdi" not in reason
    assert (run.status(node), run.states(node)) == ("deferred", {"rdma": "deferred", "gdrcopy": "applied"})
    assert reloads(node) == before

    node.run("systemctl", "stop", "docker-hook.scope")
    assert lab.play("site.yml", settings=settings).succeeded().states(node)["rdma"] == "applied"
    assert reloads(node) > before
