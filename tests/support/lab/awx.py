"""What AWX would be told, and jobs run as AWX runs them. There is no AWX server."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from support.lab.checkout import copy_checkout
from support.lab.environments import AWX_COLLECTION, awx_collections
from support.lab.images import SUDO_PASSWORD
from support.lab.play import ROOT

# Each real module then checks its arguments against its real spec, and notes them instead of calling a server.
RECORDER = """

class ControllerAPIModule(AnsibleModule):
    def __init__(self, argument_spec, **options):
        super().__init__(argument_spec=argument_spec, **options)
        with open({log!r}, "a") as log:
            log.write(dumps([self._name.rpartition(".")[2], self.params]) + "\\n")
        self.exit_json()
"""
PIPELINE = """set -o pipefail
ansible-runner transmit job --playbook "$1" | ansible-runner worker | ansible-runner process result
"""


def set_up(folder, settings, env=None):
    """Run playbooks/awx.yml. Returns the process, and {module: {name: arguments}}."""
    log = folder / "calls"
    log.touch()
    shutil.copytree(awx_collections() / AWX_COLLECTION, folder / AWX_COLLECTION)
    with open(folder / AWX_COLLECTION / "plugins/module_utils/controller_api.py", "a") as file:
        file.write(RECORDER.format(log=str(log)))
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_COLLECTIONS_PATH": str(folder),
        **(env or {}),
    }
    command = ["ansible-playbook", ROOT / "playbooks/awx.yml", "--extra-vars", json.dumps(settings)]
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    made = {}
    for module, arguments in map(json.loads, log.read_text().splitlines()):
        made.setdefault(module, {})[arguments["name"]] = arguments
    return done, made


def default_answers(template):
    return {question["variable"]: question["default"] for question in (template["survey_spec"] or {}).get("spec", ())}


@dataclass(frozen=True)
class Outcome:
    status: str
    artifacts: dict
    output: str = field(repr=False)

    def succeeded(self):
        assert self.status == "successful", self.output
        return self


class Job:
    """One job of a template, on a controller of its own. `hosts` is its part of the inventory."""

    def __init__(self, lab, template, hosts, variables):
        self._folder = Path(tempfile.mkdtemp(dir=lab.folder, prefix="awx-"))
        job = self._folder / "job"
        copy_checkout(job / "project")
        inventory = {
            "all": {"hosts": [], "children": ["gpu_nodes"]},
            "gpu_nodes": {"hosts": hosts},
            "_meta": {"hostvars": {host: {"remote_tower_enabled": "true"} for host in hosts}},
        }
        variables = {**template["extra_vars"], **default_answers(template), **variables, "awx_job_id": 1}
        files = {
            "inventory/hosts": f"#!/usr/bin/env python3\nprint({json.dumps(inventory)!r})\n",
            "env/extravars": json.dumps(variables, default=str),
            "env/envvars": json.dumps({"ANSIBLE_INVENTORY_UNPARSED_FAILED": "True"}),
            "env/cmdline": "--user ops --ask-become-pass" + (" --check" if template["job_type"] == "check" else ""),
            "env/passwords": json.dumps({r"BECOME password.*:\s*?$": SUDO_PASSWORD}),
        }
        for name, text in files.items():
            (job / name).parent.mkdir(exist_ok=True)
            (job / name).write_text(text)
        (job / "inventory/hosts").chmod(0o700)
        (self._folder / "result").mkdir()
        command = ("bash", "-c", PIPELINE, "bash", template["playbook"])
        self.play = lab.start(*command, cwd=self._folder, env={"TMPDIR": str(self._folder)})

    def wait(self):
        result = self.play.wait()
        events = [json.loads(path.read_text()) for path in self._folder.glob("result/**/job_events/*.json")]
        stats = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
        assert stats, result.output
        status = next(self._folder.glob("result/**/status")).read_text()
        return Outcome(status, stats[0].get("artifact_data", {}), result.output)
