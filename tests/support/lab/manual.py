"""Follows the manual on lab nodes, as a reader would. `make manual` writes what it sees into the pages."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

from support.lab.building import add_node_with_conda, make_shared_environment
from support.lab.checkout import copy_checkout
from support.lab.images import SUDO_PASSWORD
from support.lab.lab import Lab
from support.lab.machines import BUSY_PAIR, H100_PAIR
from support.manual import DAY, ENVIRONMENTS, FIRST_SCREEN, GAP, GUIDES, ROOT, blocks, with_outputs

NODES = {
    FIRST_SCREEN: ("gpu01", "gpu02"),
    GUIDES: ("gpu01", "gpu02", "gpu03"),
    DAY: ("gpu01", "gpu02", "gpu03"),
    ENVIRONMENTS: (),
}
FAULTY = replace(
    H100_PAIR,
    gpus=(H100_PAIR.gpus[0], replace(H100_PAIR.gpus[1], pcie_width=8)),
    ports=(H100_PAIR.ports[0], replace(H100_PAIR.ports[1], active=False)),
)


def _forget_the_throttle(lab):
    lab.nodes["gpu03"].throttle(None)
    for node in lab.nodes.values():
        node.run("rm", "/opt/gpufabric/proofs.json")


def _add(lab, names, sharing):
    shared = {"/mnt/nfs": lab.shared_folder("nfs", network=True)} if sharing else None
    for node in [lab.add(name, torch=True, shared=shared) for name in names]:
        node.run("sh", "-c", "apt-get update && apt-get install --yes --no-install-recommends openmpi-bin")


def _busy_and_one_more(lab):
    lab.nodes["gpu02"].set_machine(BUSY_PAIR)
    _add(lab, ["gpu04"], sharing=True)


EVENTS = {
    "a job starts on gpu02, and gpu04 arrives": _busy_and_one_more,
    "a rail of gpu03 goes down": lambda lab: lab.nodes["gpu03"].set_machine(replace(H100_PAIR, ports=FAULTY.ports)),
    "gpu02 loses a link and half of a GPU's PCIe lanes": lambda lab: lab.nodes["gpu02"].set_machine(FAULTY),
    "a job starts on gpu02": lambda lab: lab.nodes["gpu02"].set_machine(BUSY_PAIR),
    "gpu02 is healthy and idle again": lambda lab: lab.nodes["gpu02"].set_machine(H100_PAIR),
    "gpu03's network is throttled": lambda lab: lab.nodes["gpu03"].throttle("20mbit"),
    "gpu03's network was never throttled": _forget_the_throttle,
    "there is a bare node gpu04": lambda lab: lab.add("gpu04", torch=True),
}
ENTRY_POINT = f"#!{sys.executable}\nimport sys\nfrom gpufabric._cli import main\nsys.exit(main())\n"


class Reader:
    """A clone on the lab's controller. The lab adds only its login and its download sources."""

    def __init__(self, lab, pages):
        self.lab, self.clone, self._programs = lab, copy_checkout(lab.folder / "clone"), lab.folder / "bin"
        _add(lab, NODES[pages], sharing=pages == DAY)
        if pages == ENVIRONMENTS:
            add_node_with_conda(lab)
        if pages == DAY:
            make_shared_environment(lab.nodes["gpu01"])
        self._write("group_vars/all.yml", json.dumps({"ansible_become_password": SUDO_PASSWORD, **_sources(lab)}))
        self._write(self._programs / "gpufabric", ENTRY_POINT).chmod(0o755)

    def follow(self, text):
        """Yields each command of a page, with its exit code and its output."""
        for block in blocks(text):
            if block.event:
                EVENTS[block.event](self.lab)
            if block.not_run:
                continue
            if block.file:
                self._write(block.file, block.text)
            for command in block.commands:
                yield command, *self._run(command)

    def _run(self, command):
        if command.node:
            user, _at, name = command.node.rpartition("@")
            node = self.lab.nodes[name]
            done = node.run(
                "bash", "-lo", "pipefail", "-c", f"exec 2>&1; {command.line}", user=user or "ops", check=False
            )
            return done.returncode, done.stdout
        line = re.sub(r" -K\b", f" --become-password-file {self.lab.folder}/sudo_password", command.line)
        env = {
            "PATH": f"{self._programs}:{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONPATH": f"{self.clone}/src",
        }
        result = self.lab.start("bash", "-o", "pipefail", "-c", line, cwd=self.clone, env=env).wait()
        return result.rc, result.output

    def _write(self, name, text):
        path = self.clone / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path


def _sources(lab):
    deepep, gdrcopy, mscclpp, download = map(lab.project, ("deepep", "gdrcopy", "mscclpp", "download"))
    installed = deepep.commit
    deepep.change({"NEWS": "A later version.\n"})
    deepep.tag("v1.2.1")
    gdrcopy.tag("v2.5.2")
    downloads = {name: {"repo": download.url, "version": "main"} for name in ("json", "nanobind", "dlpack")}
    return {
        "gpufabric_index_url": lab.index_url,
        "deepep_repo": deepep.url,
        "deepep_version": installed,
        "gdrcopy_repo": gdrcopy.url,
        "mscclpp_repo": mscclpp.url,
        "mscclpp_version": mscclpp.commit,
        "mscclpp_downloads": downloads,
    }


def capture(reader, page):
    text, outputs = (ROOT / page).read_text(), []
    for command, code, output in reader.follow(text):
        print(f"{page}: {command.line}", flush=True)
        if code != command.exit_code:
            sys.exit(f"{output}\nThat command exited with {code}, and the page expects {command.exit_code}.")
        steady = re.sub(r".*plm:rsh: Warning: setpgid.*\n", "", output)  # Open MPI prints this only now and then
        # The lab's folder has another name in each run, so a line that names it becomes a gap.
        outputs.append((command, re.sub(f".*{re.escape(str(reader.lab.folder))}.*", GAP, steady)))
    (ROOT / page).write_text(with_outputs(text, outputs))


if __name__ == "__main__":
    for pages in (pages for pages in NODES if not sys.argv[1:] or set(pages) & set(sys.argv[1:])):
        with Lab() as started:
            follower = Reader(started, pages)
            for each in pages:
                capture(follower, each)
