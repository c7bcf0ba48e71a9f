"""The time of gpufabric-health on a lab node with eight GPUs, eight rails and a Python environment."""

from statistics import median

from bench.figure import Figure
from bench.metered_lab import MeteredLab
from support.lab.building import settings
from support.lab.machines import H100_NVSWITCH

TIMER = """
import subprocess, time
for _repeat in range(5):
    started = time.monotonic()
    subprocess.run("/opt/gpufabric/bin/gpufabric-health", check=True, capture_output=True)
    print(time.monotonic() - started)
"""


def measure(_wanted):
    with MeteredLab() as lab:
        node = lab.add("gpu01", H100_NVSWITCH, torch=True)
        wanted = settings(lab, project=lab.project("deepep"), gpufabric_components="rdma,deepep,job_env,node_health")
        lab.play("site.yml", settings=wanted).succeeded()
        seconds = median(map(float, node.run("python3", "-c", TIMER).stdout.split()))
        verify = lab.measure("verify.yml", settings=wanted).wall
        yield Figure("health_seconds", seconds, f"verify.yml on that node takes {verify:.2f} s", target=2)
