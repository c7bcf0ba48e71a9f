import copy
import json
from functools import reduce
from operator import getitem
from typing import Literal, TypedDict

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.formats import Commit
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import Malformed, validated
from hypothesis import given, settings
from hypothesis import strategies as st


class Part(TypedDict):
    count: int
    share: float


class Refusal(TypedDict):
    reason: str


class _Note(TypedDict, total=False):
    note: str


class Whole(_Note):
    name: str | None
    on: bool
    kind: Literal["a", 1]
    commit: Commit
    parts: list[Part]
    by_commit: dict[Commit, Part | Refusal | None]


COMMIT = "a" * 40
GOOD = {"name": None, "on": True, "kind": 1, "commit": COMMIT, "parts": [{"count": 1, "share": 2}], "by_commit": {}}
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
COMMITS = st.text("0123456789abcdef", min_size=40, max_size=40)
PARTS = st.fixed_dictionaries({"count": st.integers(), "share": st.integers() | st.floats()})
WHOLES = st.fixed_dictionaries(
    {
        "name": st.none() | st.text(),
        "on": st.booleans(),
        "kind": st.sampled_from(["a", 1]),
        "commit": COMMITS,
        "parts": st.lists(PARTS, max_size=3),
        "by_commit": st.dictionaries(COMMITS, st.none() | PARTS, max_size=2),
    },
    optional={"note": st.text()},
)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": 1}, "name is 1, and should be text"),
        ({"on": 1}, "on is 1, and should be true or false"),
        ({"on": None}, "on is None, and should be true or false"),
        ({"kind": True}, "kind is True, and should be 'a' or 1"),
        ({"note": None}, "note is None, and should be text"),
        ({"commit": f"{COMMIT}\n"}, f"commit is '{COMMIT}\\n', and should be a commit"),
        ({"parts": {}}, "parts is {}, and should be a list"),
        ({"parts": [{"count": True, "share": 1}]}, "parts.0.count is True, and should be a whole number"),
        ({"parts": [{"count": 1.0, "share": 1}]}, "parts.0.count is 1.0, and should be a whole number"),
        ({"parts": [{"count": 1}]}, "parts.0.share is missing"),
        ({"by_commit": {"main": None}}, "by_commit.main is 'main', and should be a commit"),
        ({"by_commit": {COMMIT: []}}, f"by_commit.{COMMIT} is [], and should be an object"),
        ({"by_commit": {COMMIT: {"reason": 1}}}, f"by_commit.{COMMIT}.reason is 1, and should be text"),
    ],
)
def test_a_refusal_says_where_what_was_found_and_what_was_expected(change, message):
    with pytest.raises(Malformed) as refusal:
        validated(Whole, {**GOOD, **change})
    assert str(refusal.value) == message


def test_keys_of_a_later_release_and_each_alternative_are_let_through():
    value = {**GOOD, "later": [1], "by_commit": {COMMIT: {"reason": "none"}, "b" * 40: GOOD["parts"][0]}}
    assert validated(Whole, value) is value


def test_a_refusal_is_short_and_printable_whatever_was_sent():
    with pytest.raises(Malformed) as refusal:
        validated(Whole, {**GOOD, "by_commit": {"\x1b\ud800" * 5000: None}})
    assert len(str(refusal.value)) < 320
    assert str(refusal.value).isprintable()


def test_a_type_that_json_lacks_is_our_bug_and_not_the_senders():
    with pytest.raises(TypeError, match="no type of JSON"):
        validated(set[str], [])


@seeded
@given(WHOLES)
def test_a_record_passes_unchanged(value):
    before = json.dumps(value)
    assert validated(Whole, value) is value
    assert json.dumps(value) == before


@seeded
@given(WHOLES, st.sampled_from(sorted(GOOD)))
def test_a_record_without_a_required_key_is_refused(value, key):
    with pytest.raises(Malformed, match=f"^{key} is missing$"):
        validated(Whole, {name: item for name, item in value.items() if name != key})


@seeded
@given(st.sampled_from([("count", (int,)), ("share", (int, float))]), JSON)
def test_any_value_passes_if_it_has_the_type_and_is_otherwise_refused_at_its_place(field, garbage):
    (name, accepted), value = field, copy.deepcopy(GOOD)
    value["parts"][0][name] = garbage
    if type(garbage) in accepted:
        assert validated(Whole, value) is value
    else:
        with pytest.raises(Malformed) as refusal:
            validated(Whole, value)
        assert reduce(getitem, refusal.value.path, value) is garbage
