import io
import tarfile

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.unpack import unpack


@pytest.mark.parametrize(("name", "target"), [("../out", ""), ("/tmp/out", ""), ("link", "../.."), ("link", "/etc")])
def test_nothing_is_unpacked_outside(tmp_path, name, target):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE if target else tarfile.REGTYPE, target
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(member, io.BytesIO())
    with pytest.raises(Problem, match="cannot be unpacked"):
        unpack(tmp_path / "a.tar", tmp_path / "tree")
