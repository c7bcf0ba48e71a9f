"""What the pages for AWX and for the scripts' users promise."""

import hashlib
import json
import re
from pathlib import Path

import yaml
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import STATUSES
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import resolve, specification, words
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import statistics
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.scope import fleet_scope

ROOT = Path(__file__).resolve().parents[2]


def test_every_setting_for_the_scripts_users_exists_and_takes_its_value():
    rows = [
        line.split("|")
        for line in (ROOT / "docs/moving-from-scripts.md").read_text().splitlines()
        if line.startswith("| ")
    ]
    named = [word for row in rows for word in re.findall("`(.+?)`", row[2] + row[3])]
    assert len(named) > 50
    for name, _sign, value in (word.partition("=") for word in named):
        assert name in specification()
        if value:
            resolve({name: value})
        if name in ("gpufabric_components", "gpufabric_rebuild"):
            assert set(words(value)) <= set(COMPONENTS)


def test_the_awx_page_has_the_playbooks_settings():
    described = re.findall(r"^\| `(gpufabric_awx_\w+)`", (ROOT / "docs/reference/awx.md").read_text(), re.MULTILINE)
    assert described == list(yaml.safe_load((ROOT / "playbooks/vars/awx_settings.yml").read_text()))


def test_the_artifact_is_small_at_1000_nodes_whose_names_do_not_compress():
    names = [f"{hashlib.sha256(str(number).encode()).hexdigest()[:20]}.example.org" for number in range(1000)]
    hosts = {name: {"status": STATUSES[number % len(STATUSES)]} for number, name in enumerate(names)}
    report = {"schema": 1, "ok": False, "mode": "verify", "counts": dict.fromkeys(STATUSES, 167), "hosts": hosts}
    artifact = statistics({**report, "scope": fleet_scope(1000, 1000, 0, resolve({}), under_awx=True)})
    assert artifact["hosts"].keys() == set(STATUSES)
    assert len(json.dumps(artifact)) < 13_000
