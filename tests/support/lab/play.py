"""One run of a program on a lab's controller, and what came of it."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[3]
PLAY_SECONDS = 1200
# Otherwise a task's heading is printed only when a node has done something in it.
ALL_TASKS = {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}


@dataclass(frozen=True)
class Result:
    rc: int
    output: str = field(repr=False)
    report: dict | None = field(repr=False)  # None if the run wrote none
    report_dir: Path
    modules: dict[str, list[str]]

    @property
    def recap(self):
        """{host: {ok, changed, unreachable, failed, skipped, rescued, ignored}}"""
        lines = re.findall(r"^(\S+) +: (ok=.*)$", self.output.partition("PLAY RECAP")[2], re.MULTILINE)
        return {host: {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", counts)} for host, counts in lines}

    @property
    def tasks(self):
        """All that were started, if the run had ALL_TASKS in its environment."""
        return re.findall(r"^TASK \[(?:.* : )?(.*)\]", self.output, re.MULTILINE)

    @property
    def changed(self):
        return sum(counts["changed"] for counts in self.recap.values())

    def succeeded(self):
        """Assert that the run exited 0, and return it."""
        assert self.rc == 0, self.output
        return self

    def finding(self, host, finding_id):
        """The summary, evidence and remedy of that finding, as one text."""
        assert finding_id in self.findings(host), self.output
        found = (finding for finding in self._host(host)["findings"] if finding["id"] == finding_id)
        return "\n".join(finding[part] for finding in found for part in ("summary", "evidence", "remedy"))

    def states(self, host):
        return {name: entry["state"] for name, entry in self._host(host)["components"].items()}

    def status(self, host):
        return self._host(host)["status"]

    def findings(self, host):
        return {finding["id"] for finding in self._host(host)["findings"]}

    def _host(self, host):
        assert self.report, f"no report was written:\n{self.output}"
        return self.report["hosts"][str(getattr(host, "name", host))]


class Play:
    def __init__(self, sandbox, nodes, argv, *, report_dir, cwd, env, stream):
        folder = Path(tempfile.mkdtemp(dir=sandbox.folder, prefix="home-"))
        self._report_dir = Path(cwd, report_dir)
        self._earlier_modules = {node: len(node.modules()) for node in nodes}
        self._lines = []
        # In a process namespace of its own, no worker or SSH connection outlives the run.
        command = sandbox.command(
            *("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", f"--wd={Path(cwd).resolve()}"),
            *("timeout", "--foreground", "--verbose", "--kill-after=10", PLAY_SECONDS),
            *argv,
        )
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={**_environment(folder), **env},
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=[stream], daemon=True)
        self._reader.start()

    def _read(self, stream):
        with self._process.stdout as lines:
            for line in lines:
                self._lines.append(line)
                if stream:
                    print(line, end="", flush=True)

    @property
    def output(self):
        """What the run has printed so far."""
        return "".join(self._lines)

    def until(self, happened):
        """Return once happened() is true, which must be before the run ends."""
        while not happened():
            assert self._process.poll() is None, self.output
            time.sleep(0.2)

    def wait(self):
        rc = self._process.wait()
        self._reader.join()
        path = self._report_dir / "report.json"
        report = json.loads(path.read_text()) if path.exists() else None
        if report:
            jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
        return Result(
            rc=rc,
            output=self.output,
            report=report,
            report_dir=self._report_dir,
            modules={node.name: node.modules()[earlier:] for node, earlier in self._earlier_modules.items()},
        )

    def kill(self):
        """SIGKILL the controller's side of the run."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        return self.wait()


def _environment(folder):
    """Nothing is inherited: the caller's proxies, SSH agent and Ansible settings stay outside."""
    return {
        "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",
        "PYTHONWARNINGS": "ignore:DSA is deprecated",  # ansible-core's own import, with a recent cryptography
        "ANSIBLE_SSH_CONTROL_PATH_DIR": f"/run/{folder.name}",
        "ANSIBLE_VARS_PLUGINS": str(Path(__file__).with_name("vars_plugins")),
    }
