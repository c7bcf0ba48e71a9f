from ansible_collections.gpufabric.stack.plugins.module_utils._base.secrets import mask, scrub
from hypothesis import given
from hypothesis import strategies as st


@given(st.from_regex(r"[A-Z0-9_~@+-]{8,30}", fullmatch=True))
def test_no_token_survives_masking(token):
    for address in (f"https://me:{token}@host/a", f"git+https://{token}@host/a@v1", f"https://host/a?sig={token}"):
        assert token not in mask(f"cannot fetch '{address}': 403")
    assert token not in scrub(f"bad credentials {token}", [f"https://me:{token}@host/a"])
