import os

from ansible_collections.gpufabric.stack.plugins.module_utils._base import release as _release
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.receipts import read_receipts, write_receipt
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
