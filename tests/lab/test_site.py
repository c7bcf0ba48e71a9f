"""The main job, with the roles rdma and nvshmem."""

import json
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.files import sha256_of
from support.lab.machines import BUSY_PAIR, H100_PAIR, MI300X, NO_GPU

SYSTEM = ("/etc", "/opt/gpufabric", "/usr/lib", "/usr/include", "/var/lib/dpkg", "/home", "/root")
NVSHMEM = "/opt/gpufabric/nvshmem/current"


def settings(lab, **more):
    return {"gpufabric_index_url": lab.index_url, "gpufabric_components": "rdma,nvshmem", **more}


def test_rdma_and_nvshmem_check_apply_again_break_repair(lab):
    old, new = lab.add("gpu01", torch=True), lab.add("gpu02", release="13")
    hostfile = lab.folder / "hostfile"
    hostfile.write_bytes("gpu01 slots=2 gpufabric_python=/opt/env/bin/python\r\ngpu02:2".encode("utf-16"))

    def play(*arguments, playbook="site.yml", **more):
        return lab.play(playbook, *arguments, inventory=hostfile, settings=settings(lab, **more))

    bare = old.fingerprint(*SYSTEM)
    check = play("--check", "--diff").succeeded()
    assert old.fingerprint(*SYSTEM) ^ bare == set()
    assert "+libibverbs-dev" in check.output
    assert check.states(old) == {"rdma": "pending", "nvshmem": "pending"}

    first = play().succeeded()
    assert first.report["counts"] == {"ready": 2}
    assert first.recap["gpu01"]["changed"] == check.recap["gpu01"]["changed"]
    assert old.run("readlink", NVSHMEM).stdout == "3.4.5-cu13-torch\n"
    assert new.run("readlink", NVSHMEM).stdout == "3.4.5-cu13-wheel\n"
    for node in (old, new):
        node.write("/tmp/a.c", "#include <infiniband/mlx5dv.h>\n#include <rdma/fabric.h>\nint main(){}", user="alice")
        link = ("-lmlx5", "-lrdmacm", "-lfabric", f"-L{NVSHMEM}/lib", "-lnvshmem_host")
        node.run("gcc", "/tmp/a.c", "-o", "/tmp/a", *link, user="alice")

    second = play().succeeded()
    assert second.changed == 0
    assert second.modules == {"gpu01": ["observe", "verify"], "gpu02": ["observe", "verify"]}
    assert play(gpufabric_force="true").succeeded().changed == 0

    old.run("rm", f"{NVSHMEM}/lib/nvshmem_transport_ibgda.so.3")
    new.run("sh", "-c", "rm /usr/lib/*/libmlx5.so")
    broken = [node.fingerprint(*SYSTEM) for node in (old, new)]
    verify = play(playbook="playbooks/verify.yml")
    assert (verify.rc, verify.changed) == (2, 0)
    assert "nvshmem_transport_ibgda.so.3 is missing" in verify.finding(old, "component_broken")
    assert "libmlx5.so of the package libibverbs-dev" in verify.finding(new, "component_broken")
    assert [node.fingerprint(*SYSTEM) for node in (old, new)] == broken

    repair = play().succeeded()
    assert repair.states(old) == {"rdma": "current", "nvshmem": "applied"}
    assert repair.states(new) == {"rdma": "applied", "nvshmem": "current"}


def test_the_plan_names_what_a_bare_node_lacks(lab):
    node = lab.add("gpu01")
    check = lab.play("site.yml", "--check", settings={"gpufabric_components": "rdma,job_env,ssh_mesh"}).succeeded()
    steps = check.report["hosts"]["gpu01"]["plan"]["steps"]
    installed = node.run("dpkg-query", "-W", "-f", "${Package}\\n").stdout.split()
    assert "perftest" in steps["rdma"]["packages"]
    assert set(installed).isdisjoint(name for step in steps.values() for name in step["packages"])
    assert "/etc/profile.d/gpufabric.sh" in steps["job_env"]["creates"]
    assert "would listen on port 22345" in check.output


def test_each_sick_node_gets_its_finding_and_the_healthy_ones_finish(lab):
    sick = {
        "peer_writes_dropped": replace(H100_PAIR, dropped_writes=((0, 1),)),
        "peer_access_missing": replace(H100_PAIR, missing_pairs=((1, 0),)),
        **{f"cuda_init_{code}": replace(H100_PAIR, cuinit_error=code) for code in (35, 802, 803, 804)},
        "cuda_init_hung": replace(H100_PAIR, hang_in="cuInit"),
        "mig_enabled": replace(H100_PAIR, gpus=tuple(replace(gpu, mig=True) for gpu in H100_PAIR.gpus)),
        "gpu_lost": replace(H100_PAIR, gpus=(H100_PAIR.gpus[0], replace(H100_PAIR.gpus[1], lost=True))),
        "no_gpu": NO_GPU,
        "unreachable": H100_PAIR,
    }
    nodes = {finding: lab.add(finding.replace("_", "-"), machine) for finding, machine in sick.items()}
    healthy = [lab.add("gpu01"), lab.add("amd01", MI300X, toolkit=False)]
    nodes["unreachable"].kill()

    run = lab.play("site.yml", settings={"gpufabric_components": "none", "gpufabric_probe_timeout": 16})

    assert run.rc == 4
    assert {finding: run.findings(node) for finding, node in nodes.items()} == {finding: {finding} for finding in sick}
    assert [run.status(node) for node in (*healthy, nodes["mig_enabled"])] == ["ready", "ready", "degraded"]
    assert run.report["counts"] == {"unreachable": 1, "failed": 9, "degraded": 1, "ready": 2}


def test_the_report_is_written_when_every_node_fails(lab):
    down, refusing = lab.add("gpu01"), lab.add("gpu02")
    down.kill()
    refusing.run("chpasswd", input="ops:another-password\n")

    run = lab.play("site.yml", settings=settings(lab))

    assert run.rc != 0
    assert (run.report["ok"], run.report["mode"], run.status(down)) == (False, "apply", "unreachable")
    assert "password" in run.finding(refusing, "module_failed")


def test_rdma_with_a_held_lock_a_broken_apt_a_vendor_stack_and_a_busy_node(lab):
    locked, broken, vendor, busy = lab.add("locked"), lab.add("broken"), lab.add("vendor"), lab.add("busy", BUSY_PAIR)
    hold = "import fcntl, os, time\nf = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)\n"
    hold += "while not os.path.exists('/run/release'): time.sleep(0.1)"
    locked.run("systemd-run", "python3", "-c", hold)
    broken.write("/etc/apt/sources.list.d/gone.list", f"deb [trusted=yes] {lab.files_url}/gone ./\n")
    broken.write("/etc/apt/apt.conf.d/99hook", 'DPkg::Post-Invoke {"false";};\n')
    vendor.run("sh", "-c", "apt-get update && apt-get install -y --no-install-recommends libibverbs1")
    vendor.write("/opt/amazon/efa_installed_packages", "EFA installer version: 1.43.0\n")
    untouched = [node.fingerprint("/etc", "/var/lib/dpkg") for node in (vendor, busy)]

    started = lab.start_play("site.yml", settings={"gpufabric_components": "rdma"})
    started.until(lambda: "changed: [broken]" in started.output.partition("Install the RDMA")[2])
    assert not locked.exists("/usr/bin/ibv_devinfo")
    locked.run("touch", "/run/release")
    run = started.wait().succeeded()

    assert [run.status(node) for node in (locked, broken, vendor, busy)] == ["ready", "ready", "degraded", "deferred"]
    assert "libmlx5.so" in run.finding(vendor, "rdma_vendor_stack_incomplete")
    assert "4242" in run.finding(busy, "deferred")
    assert [node.fingerprint("/etc", "/var/lib/dpkg") for node in (vendor, busy)] == untouched


@pytest.fixture
def archive(lab):
    """The real wheel's files, packed as NVIDIA's archive is."""
    node = lab.add("gpu01", torch=True)
    name = "libnvshmem-linux-x86_64-3.4.5_cuda13-archive"
    pack = ("tar", "-c", "-C", "/opt/env/lib/python3.11/site-packages/nvidia", f"--transform=s/^nvshmem/{name}/")
    (lab.files / "nvshmem.tar").write_bytes(node.run(*pack, "--exclude=*.bc", "nvshmem", input=b"").stdout)
    return node, lab.files / "nvshmem.tar"


def test_nvshmem_from_an_archive_survives_bad_upgrades_and_leaks_no_token(lab, archive):
    node, path = archive
    token = "s3cr3t-t0ken-value"
    url = f"{lab.files_url.replace('//', f'//deploy:{token}@')}/{path.name}"
    good = {"gpufabric_components": "nvshmem", "nvshmem_url": url, "nvshmem_checksum": sha256_of(path)}

    first = lab.play("site.yml", "-vvv", settings=good).succeeded()
    installed = node.run("readlink", NVSHMEM).stdout
    assert installed.startswith("3.4.5-cu13-archive")

    corrupt = lab.play("site.yml", "-vvv", settings={**good, "nvshmem_checksum": "0" * 64})
    assert sha256_of(path) in corrupt.finding(node, "checksum_mismatch")
    mislabelled = lab.play("site.yml", settings={**good, "nvshmem_version": "3.3.24"})
    assert "its library says 3.4.5" in mislabelled.finding(node, "nvshmem_wrong_version")
    assert node.run("readlink", NVSHMEM).stdout == installed

    for run in (first, corrupt):
        assert token not in run.output + json.dumps(run.report)
    assert node.run("grep", "-rlF", token, "/opt/gpufabric/receipts", "/var/log", "/run/log", check=False).stdout == ""


def test_a_role_works_alone_and_the_local_inventory_stays_in_its_lane(lab):
    node = lab.add("gpu01")
    playbook = lab.folder / "mine.yml"
    playbook.write_text("- hosts: all\n  gather_facts: false\n  roles:\n    - gpufabric.stack.nvshmem\n")
    lab.play(playbook, settings={"gpufabric_index_url": lab.index_url}).succeeded()
    assert node.exists(f"{NVSHMEM}/include/nvshmem.h")
    assert not node.exists("/usr/bin/ibv_devinfo")

    before = node.fingerprint("/etc", "/usr/lib", "/var/lib/dpkg")
    confined = {"ansible_become": False, "gpufabric_manage_system": False, "gpufabric_prefix": "/home/alice/stack"}
    confined["gpufabric_skip"] = "python_env"
    run = lab.play("site.yml", user="alice", settings={**settings(lab), "gpufabric_components": "auto", **confined})
    assert run.succeeded().states(node)["rdma"] == "left_out"
    assert node.exists("/home/alice/stack/nvshmem/current/include/nvshmem.h")
    assert node.fingerprint("/etc", "/usr/lib", "/var/lib/dpkg") == before


@pytest.mark.thorough
def test_a_play_of_ones_own_has_batches_and_variables_and_no_machine_counts_twice(lab):
    lab.add("gpu01")
    lab.add("gpu02")
    hostfile, playbook = lab.folder / "twice", lab.folder / "mine.yml"
    hostfile.write_text("gpu01\nagain ansible_host=gpu01\ngpu02\n")
    twice = lab.play("site.yml", "--check", inventory=hostfile, settings={"gpufabric_components": "job_env"})
    assert "again,gpu01" in twice.finding("gpu01", "listed_twice")
    assert [twice.status(name) == "failed" for name in ("again", "gpu02")] == [True, False]

    playbook.write_text("- {hosts: all, serial: 1, vars: {extra_files: []}, roles: [gpufabric.stack.gpufabric]}\n")
    run = lab.play(playbook, settings={"gpufabric_components": "none"}).succeeded()
    assert (list(run.report["hosts"]), run.report["scope"]["reason"]) == (["gpu02"], "it is one batch of a play")
    assert "did you mean extras_files?" in " ".join(run.output.split())
