"""Debian's real Slurm on lab nodes. The first node is also the controller."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

CONFIGURATION = """\
ClusterName=lab
SlurmctldHost={controller}
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
PropagateResourceLimits=NONE
ReturnToService=2
SlurmdParameters=config_overrides
NodeName={nodes} CPUs=1
PartitionName=gpu Nodes=ALL Default=YES
"""


def start_slurm(nodes, more=""):
    key = os.urandom(128)
    text = CONFIGURATION.format(controller=nodes[0].name, nodes=",".join(node.name for node in nodes)) + more

    def set_up(node):
        daemons = ["slurmctld", "slurmd"] if node is nodes[0] else ["slurmd"]
        install = ("apt-get", "install", "--yes", "--no-install-recommends", "munge", "slurm-client", *daemons)
        node.run("apt-get", "update")
        node.run("env", "DEBIAN_FRONTEND=noninteractive", *install)
        node.write("/etc/munge/munge.key", key, mode=0o600)
        # Nothing here uses cgroups, but the plugin for version 2 refuses to load on a host that also has version 1.
        node.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        node.write("/etc/slurm/slurm.conf", text)
        node.run("systemctl", "restart", "munge")
        node.run("systemctl", "restart", *daemons)

    with ThreadPoolExecutor() as pool:
        list(pool.map(set_up, nodes))
    deadline = time.monotonic() + 90
    while nodes[0].run("sinfo", "--noheader", "--format=%t", check=False).stdout != "idle\n":
        assert time.monotonic() < deadline, nodes[0].run("journalctl", "--lines=40", "--unit=slurm*").stdout
        time.sleep(0.5)
