"""The settings win over the variables that a node has."""

import os
from unittest import mock

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

NODE = {"HTTP_PROXY": "dead", "https_proxy": "dead", "ALL_PROXY": "dead", "NO_PROXY": "theirs"}


def ruled(variables, **options):
    with mock.patch.dict(os.environ, variables, clear=True):
        for _twice in range(2):
            Context(options).rule_environment()
        return dict(os.environ)


def test_the_proxy_replaces_the_nodes_in_every_spelling():
    found = ruled(NODE, proxy="good", no_proxy="ours")
    assert {found[name] for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy")} == {"good"}
    assert (found["no_proxy"], found["NO_PROXY"]) == ("ours", "ours")


@pytest.mark.parametrize(("ours", "all_of_them"), [("ours", "ours,theirs"), ("*", "*")])
def test_exceptions_alone_are_added_to_the_nodes(ours, all_of_them):
    assert ruled(NODE, no_proxy=ours) == {**NODE, "no_proxy": all_of_them, "NO_PROXY": all_of_them}


def test_without_settings_the_nodes_proxy_stays():
    assert ruled(NODE) == NODE


def test_variables_that_change_what_is_installed_are_dropped():
    kept = dict.fromkeys(["UV_CONCURRENT_DOWNLOADS", "PIP_CERT", "SSL_CERT_FILE"], "1")
    dropped = [
        "UV_EXTRA_INDEX_URL",
        "UV_INDEX",
        "UV_CONSTRAINT",
        "UV_INSECURE_HOST",
        "PIP_EXTRA_INDEX_URL",
        "PIP_PROXY",
    ]
    assert ruled({**kept, **dict.fromkeys(dropped, "1")}) == kept
