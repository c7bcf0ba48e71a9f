"""make demo: three lab nodes from bare to ready, a second run that changes nothing, and two faults that are found."""

import shutil
import sys
from dataclasses import replace

from support.lab.lab import Lab
from support.lab.machines import H100_PAIR
from support.lab.play import ROOT
from support.lab.sandbox import LabUnavailable

NOTICE = """These nodes are containers on this machine, and their GPUs are SIMULATED.
DeepEP and GDRCopy are STAND-INS with upstream's build interfaces. SSH, apt, nvcc, torch and NVSHMEM are real.
Simulated GPUs cannot run NCCL, so the only ranks here are Gloo's, which are real."""
REPORTS = ROOT / "build/demo"
BROKEN = replace(
    H100_PAIR,
    gpus=(H100_PAIR.gpus[0], replace(H100_PAIR.gpus[1], pcie_width=8)),
    ports=(H100_PAIR.ports[0], replace(H100_PAIR.ports[1], active=False)),
)


def heading(text):
    print(f"\n{'=' * 100}\n{text}\n{'=' * 100}", flush=True)


def demo(lab):
    for name in ("gpu01", "gpu02", "gpu03"):
        lab.add(name, torch=True)
    hostfile = lab.folder / "hostfile"
    hostfile.write_text("gpu[01-03] slots=2\n")
    deepep = lab.project("deepep")
    settings = {"gpufabric_python": "/opt/env/bin/python", "gpufabric_index_url": lab.index_url}
    settings.update(deepep_repo=deepep.url, deepep_version=deepep.commit)
    gdrcopy = lab.project("gdrcopy")
    gdrcopy.tag("v2.5.2")
    settings.update(gdrcopy_repo=gdrcopy.url)
    settings.update(gpufabric_skip="mscclpp")  # keeps the demo short
    settings.update(gpufabric_prove_tests="gloo")
    settings.update(gpufabric_report_dir=lab.folder / "reports")
    options = {"inventory": hostfile, "settings": settings, "stream": True}

    heading(f"First run: ansible-playbook site.yml -i hostfile\nhostfile: {hostfile.read_text()}{NOTICE}")
    first = lab.play("site.yml", **options)
    builds = {name: node.builds() for name, node in lab.nodes.items()}
    heading(f"Compiled on each node: {builds}\nSecond run: the same command")
    second = lab.play("site.yml", **options)
    modules = max(map(len, second.modules.values()))
    heading(
        f"The second run had changed={second.changed} and executed {modules} modules per node.\n"
        "Now a simulated NIC of gpu02 loses its link, and a GPU half of its PCIe lanes.\n"
        "Third run: ansible-playbook playbooks/verify.yml -i hostfile -e gpufabric_expect_active_ports=2"
    )
    lab.nodes["gpu02"].set_machine(BROKEN)
    third = lab.play("playbooks/verify.yml", "-e", "gpufabric_expect_active_ports=2", **options)
    diagnosed = [name for name in lab.nodes if third.status(name) != "ready"]
    heading(
        f"The diagnosis names {', '.join(diagnosed)}, which is now repaired.\n"
        "Now gpu03's network is throttled to 20 Mbit/s, which no fact shows.\n"
        "Fourth run: ansible-playbook playbooks/prove.yml -i hostfile"
    )
    lab.nodes["gpu02"].set_machine(H100_PAIR)
    lab.nodes["gpu03"].throttle("20mbit")
    fourth = lab.play("playbooks/prove.yml", **options)
    shutil.copytree(fourth.report_dir, REPORTS, dirs_exist_ok=True)
    slow = [name for name in lab.nodes if fourth.status(name) != "ready"]
    heading(f"The collectives name {', '.join(slow)}. The same as a page: {REPORTS}/report.html\n{NOTICE}")
    built_once = sum(names.count("deepep") for names in builds.values()) == 1
    return built_once and first.rc == second.rc == second.changed == 0 and (diagnosed, slow) == (["gpu02"], ["gpu03"])


if __name__ == "__main__":
    try:
        with Lab() as started:
            sys.exit(0 if demo(started) else "The demo did not go as it should.")
    except LabUnavailable as reason:
        sys.exit(f"lab: {reason}")
