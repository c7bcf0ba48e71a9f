import re

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.formats import VERSION
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

PIECES = ["1", "0", "12", ".", "-", "_", "+", "!", "a", "rc", "RC", "post", "dev", "v", "cu130", " ", "*"]


@pytest.mark.parametrize(
    "version",
    ["13.0", "2.14.1+cu130", "2.9.0a0+50eac811a6.nv25.09", "2.9.0.dev20250821+rocm7.0.0.git125803b7", "3.11.0rc1"],
)
def test_versions_of_torch_python_and_cuda_have_the_form(version):
    assert re.fullmatch(VERSION, version)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map(lambda pieces: "1" + "".join(pieces) + "1"))
def test_the_form_of_a_version_is_what_packaging_parses(text):
    try:
        parsed = Version(text)
    except ValueError:
        parsed = None
    assert bool(re.fullmatch(VERSION, text)) == (parsed is not None)
