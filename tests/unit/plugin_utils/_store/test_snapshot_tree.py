import base64

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.snapshot_tree import write_tree


def test_a_node_cannot_write_outside_its_tree(tmp_path):
    outside, content = tmp_path / "outside", base64.b64encode(b"x").decode()
    outside.mkdir()
    for files, links in (({"/../outside/x": content}, {}), ({"/link/x": content}, {"/link": str(outside)})):
        with pytest.raises((ValueError, OSError)):
            write_tree({"folders": [], "files": files, "links": links}, tmp_path / "tree")
    write_tree({"folders": [], "files": {}, "links": {"/link": str(outside)}}, tmp_path / "tree")
    assert (tmp_path / "tree/link").resolve().is_relative_to(tmp_path / "tree")
    assert not list(outside.iterdir())
