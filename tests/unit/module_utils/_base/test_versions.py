import re

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.versions import (
    is_older,
    is_version,
    numbers,
    satisfies,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


def joined(*parts):
    return st.tuples(*parts).map("".join)


def one_of(words):
    return st.sampled_from(["", "", *words.split()])


def packaging_says(version, specifier):
    # Python 3.8's last packaging misreads ~=1.0-RC.1, so it gets the normal spelling.
    normal = re.sub(r"~=([^,]+)", lambda clause: f"~={Version(clause[1])}", specifier)
    return SpecifierSet(normal).contains(version, prereleases=True)


def dotted(fewest):
    return st.lists(st.sampled_from(["0", "0", "1", "1", "10"]), min_size=fewest, max_size=3).map(".".join)


EPOCH = st.sampled_from(["", "", "", "", "v", "1!"])
SUFFIX = joined(one_of("a0 a1 b1 rc1 -RC.1 c"), one_of(".post0 .post1 -1 rev"), one_of(".dev0 .dev1 dev"))
PUBLIC = joined(EPOCH, dotted(1), SUFFIX)
VERSIONS = joined(PUBLIC, one_of("+cu130 +CU130 +git.01 +git-1"))
CLAUSES = st.one_of(
    joined(st.sampled_from(["<", "<=", ">", ">= "]), PUBLIC),
    joined(st.sampled_from(["==", "!="]), VERSIONS | joined(EPOCH, dotted(1), st.just(".*"))),
    joined(st.just("~="), dotted(2), SUFFIX),
)


@settings(max_examples=600)
@given(VERSIONS, st.lists(CLAUSES, max_size=2).map(",".join))
def test_a_specifier_holds_where_packaging_says_so(version, specifier):
    assert satisfies(version, specifier) == packaging_says(version, specifier)


@settings(max_examples=600)
@given(SUFFIX, st.sampled_from(["<", "<=", ">", ">=", "==", "!=", "~="]), SUFFIX, one_of("+cu130"))
def test_suffixes_of_one_release_are_ordered_as_packaging_orders_them(suffix, relation, bound, local):
    version, specifier = f"1.2{suffix}{local}", f"{relation}1.2.0{bound}"
    assert satisfies(version, specifier) == packaging_says(version, specifier)


@given(VERSIONS | st.text("01.!+-_vardevpost ", max_size=8))
def test_a_version_is_what_packaging_reads_as_one(text):
    try:
        expected = Version(text).release
    except InvalidVersion:
        assert not is_version(text)
    else:
        assert (is_version(text), numbers(text)) == (True, expected)


@given(st.text(), st.text())
def test_any_text_can_be_compared(version, other):
    assert satisfies(version, f">=0.dev0,{other}") <= is_version(version)
    assert not (is_older(version, other) and is_older(other, version))


@pytest.mark.parametrize(
    ("version", "other", "older"), [("12.8", "12.10", True), ("2.9.0a0", "2.9", False), ("2.9", "2.9.0", False)]
)
def test_age_goes_by_the_numbers(version, other, older):
    assert is_older(version, other) == older
