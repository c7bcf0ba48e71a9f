import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.secrets import (
    mask,
    pack_secrets,
    scrub,
    unpack_secrets,
)
from hypothesis import given
from hypothesis import strategies as st


@given(st.from_regex(r"[A-Z0-9_~@+-]{8,30}", fullmatch=True))
def test_no_token_survives_masking(token):
    for address in (f"https://me:{token}@host/a", f"git+https://{token}@host/a@v1", f"https://host/a?sig={token}"):
        assert token not in mask(f"cannot fetch '{address}': 403")
    assert token not in scrub(f"bad credentials {token}", [f"https://me:{token}@host/a"])


@pytest.mark.parametrize(
    ("address", "masked"),
    [
        ("https://me:s3cret@host/a@b", "https://***@host/a@b"),
        ("https://s3cret@host:8/a?key=s3cret", "https://***@host:8/a?***"),
        ("https://me:s3@cret@host/a", "https://***@host/a"),
        ("https://me:s3/cret@host/a", "https://***@host/a"),
        ("https://host:8/a@b", "https://host:8/a@b"),
        ("https://[::1]:8/a@b", "https://[::1]:8/a@b"),
    ],
)
def test_addresses_are_masked(address, masked):
    assert mask(address) == masked


def test_a_token_is_hidden_in_both_encodings_and_travels_whole():
    address = "https://me:made%2Fup'tokén@host/"
    assert scrub("made%2Fup'tokén made/up'tokén", [address]) == "*** ***"
    assert pack_secrets({"a": address}).isalnum()
    assert unpack_secrets(pack_secrets({"a": address})) == {"a": address}
