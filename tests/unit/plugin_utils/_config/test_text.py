import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.text import decode
from hypothesis import given
from hypothesis import strategies as st

TEXT = "# Büro\ngpu01 slots=8\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_every_way_of_saving_gives_the_same_text(encoding, newline):
    assert decode(TEXT.replace("\n", newline).encode(encoding)) == TEXT


def test_joined_files_lose_their_marks():
    assert decode("a\n".encode("utf-8-sig") + "b\n\x1a".encode("utf-8-sig")) == "a\nb\n"


@given(st.binary())
def test_any_bytes_give_text_with_unix_line_ends(data):
    assert "\r" not in decode(data)
