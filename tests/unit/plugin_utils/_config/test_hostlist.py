import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.hostlist import compress, count, expand, split
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("gpu[01-03,07]", "gpu01 gpu02 gpu03 gpu07"),
        ("foo[7,9-10]", "foo7 foo9 foo10"),
        ("foo[19]", "foo19"),
        ("r[0-1]n[1-2]-eth0", "r0n1-eth0 r0n2-eth0 r1n1-eth0 r1n2-eth0"),
        ("gpu[01:05:2]", "gpu01 gpu03 gpu05"),
        ("gpu-[a:c]", "gpu-a gpu-b gpu-c"),
    ],
)
def test_expand(pattern, names):
    assert list(expand(pattern)) == names.split()
    assert count(pattern) == len(names.split())


def test_count_does_not_expand():
    assert count("a[1-1000000000]b[1-1000000000]") == 10**18


@pytest.mark.parametrize("pattern", ["a[1-", "a]", "a[]", "a[1,]", "a[4-1]", "a[[1]]", "a[1:z]", "a" + "[1]" * 9])
def test_malformed_patterns_are_refused(pattern):
    with pytest.raises(ValueError, match=r"bracket|range"):
        count(pattern)


@pytest.mark.parametrize(
    ("names", "hostlist"),
    [
        ("login1 gpu03 gpu01 gpu02 gpu07 gpu01", "gpu[01-03,07],login1"),
        ("n10 n9 n8 n", "n,n[8-10]"),
        ("n099 n100", "n[099-100]"),
        ("gpu1-ib0 gpu2-ib0", "gpu[1-2]-ib0"),
        ("fd00::1 fd00::2", "fd00::1,fd00::2"),
        ("", ""),
    ],
)
def test_compress(names, hostlist):
    assert compress(names.split()) == hostlist


@given(st.sets(st.text("ab019", min_size=1, max_size=4), max_size=60))
def test_compressed_lists_expand_to_the_same_names(names):
    assert sorted(name for pattern in split(compress(names)) for name in expand(pattern)) == sorted(names)
