"""A run that matches no node must fail. No node is contacted: the guard stops each run first."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("inventory", "arguments", "message"),
    [
        ("[databases]\n127.0.0.2\n", [], "No node matches 'gpu_nodes' (the inventory's groups: databases)"),
        ("[gpu_nodes]\n127.0.0.2\n[web]\n127.0.0.3\n", ["--limit", "web"], "No node matches 'gpu_nodes'"),
        ("[broken\n[a]\n", [], "No node matches 'all'"),
        ("127.0.0.2\n", ["-e", "gpufabric_hosts=typo"], "No node matches 'typo'"),
        ("[a]\n127.0.0.2 gpufabric_hosts=a\n", [], "give it with -e"),
    ],
)
def test_a_run_without_nodes_fails(tmp_path, inventory, arguments, message):
    (tmp_path / "hosts").write_text(inventory)
    command = [Path(sys.executable).with_name("ansible-playbook"), "site.yml", "-i", tmp_path / "hosts", *arguments]
    (tmp_path / "report.json").write_text('{"schema": 1, "ok": true, "mode": "apply", "hosts": {}}')
    command += ["-e", f"gpufabric_report_dir={tmp_path}"]
    run = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert run.returncode == 2
    assert message in " ".join(run.stdout.split()).replace("''", "'")
    assert "Observe" not in run.stdout
    modes = [json.loads((tmp_path / name).read_text())["mode"] for name in ("report.json", "previous.json")]
    assert modes == ["refused", "apply"]
