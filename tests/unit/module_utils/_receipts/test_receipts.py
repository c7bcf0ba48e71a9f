import json
import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import release as _release
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.receipts import read_receipts, write_receipt
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.stored import stored_receipts
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context


def test_a_receipt_notices_a_changed_file_but_not_a_touched_one(tmp_path):
    release = tmp_path / "v1"
    with _release.staging(tmp_path) as stage:
        (stage / "lib").write_text("good")
        _release.publish(stage, release)
    write_receipt(Context({"prefix": str(tmp_path)}), "thing", "digest", "1", {"releases": [str(release)]}, {})
    os.utime(release / "lib", (1, 1))
    assert read_receipts(str(tmp_path)) == {
        "thing": {"digest": "digest", "version": "1", "commits": {}, "broken": None}
    }
    (release / "lib").write_text("evil")
    assert read_receipts(str(tmp_path))["thing"]["broken"] == f"{release}/lib was changed"
    (tmp_path / "receipts/thing.json").write_text('{"format": 1, "dig')
    assert read_receipts(str(tmp_path))["thing"]["broken"].endswith("thing.json is damaged")


def written(prefix, **changes):
    write_receipt(Context({"prefix": str(prefix)}), "thing", "digest", "1", {}, {}, {"inputs": {"torch": "2.9"}})
    path = prefix / "receipts/thing.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))
    return read_receipts(str(prefix))["thing"]


def test_a_plan_is_told_the_inputs_of_what_is_installed(tmp_path):
    assert written(tmp_path)["inputs"] == {"torch": "2.9"}


@pytest.mark.parametrize(
    "damage",
    [{"version": 1}, {"commits": []}, {"evidence": {"paths": "/"}}, {"evidence": {"files": {"/a": {"size": 1}}}}],
)
def test_a_receipt_of_another_form_is_damaged(tmp_path, damage):
    assert written(tmp_path, **damage)["broken"].endswith("thing.json is damaged")
    assert stored_receipts(str(tmp_path)) == {}


@pytest.mark.parametrize("key", ["inputs", "kind", "previous", "undone"])
def test_a_receipt_holds_without_an_optional_part_that_is_malformed(tmp_path, key):
    assert written(tmp_path, **{key: [1]})["broken"] is None
    assert key not in stored_receipts(str(tmp_path))["thing"]


def test_a_release_whose_manifest_has_another_form_is_broken(tmp_path):
    (tmp_path / "lib").touch()
    (tmp_path / _release.MANIFEST).write_text('{"files": {"lib": {}}}')
    broken = written(tmp_path, evidence={"releases": [str(tmp_path)]})["broken"]
    assert broken == f"{tmp_path / _release.MANIFEST} is missing or damaged"
