"""Runs of the playbooks on this machine."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOOPBACK = dict.fromkeys(("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"), "lo")
ONE_PE = {"NVSHMEM_REMOTE_TRANSPORT": "none", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME": "lo"}


def call(*argv, env=None):
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(list(map(str, argv)), env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def site(folder, components, *arguments, **settings):
    """This machine's entry in the report, and the number of changed tasks. Components are always named."""
    report, run = play("site.yml", folder, components, *arguments, **settings)
    return report["hosts"]["localhost"], int(re.search(r"changed=(\d+)", run.stdout.partition("PLAY RECAP")[2])[1])


def prove(folder, tests, **settings):
    """The report, and the exit status."""
    report, run = play("prove.yml", folder, "none", gpufabric_prove_tests=tests, **settings)
    return report, run.returncode


def play(playbook, folder, components, *arguments, **settings):
    settings = {
        "gpufabric_components": components,
        "gpufabric_prefix": folder / "prefix",
        "gpufabric_report_dir": folder,
        "gpufabric_python": sys.executable,
        "gpufabric_prove_env": LOOPBACK,
        **settings,
    }
    command = [sys.executable, "-m", "ansible", "playbook", playbook, "-i", "inventories/local", *arguments]
    command += ["-e", json.dumps(settings, default=str)]
    run = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    print(run.stdout[max(run.stdout.find("TASK [gpufabric.stack.gpufabric : Summary]"), 0) :], run.stderr)
    return json.loads((folder / "report.json").read_text()), run


def corrupt(python, owner, function, damage):
    """Make a library's function spoil its result on the third rank, in every process of that environment."""
    packages = next(python.parents[1].glob("lib/*/site-packages"))
    (packages / "zz-corrupt.pth").write_text("import corrupt\n")
    (packages / "corrupt.py").write_text(
        f"""
import sys

if sys.orig_argv[-2].endswith("prove_rank.py") and sys.orig_argv[-1] == "2":
    import torch, {owner.partition(".")[0]}

    def spoiled(*arguments, real={owner}.{function}, **options):
        result = real(*arguments, **options)
        {damage}
        return result

    {owner}.{function} = spoiled
"""
    )
