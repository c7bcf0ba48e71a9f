import re

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._hostfile.detect import is_hostfile
from ansible_collections.gpufabric.stack.plugins.plugin_utils._hostfile.errors import HostfileError
from ansible_collections.gpufabric.stack.plugins.plugin_utils._hostfile.parser import parse
from hypothesis import given
from hypothesis import strategies as st

ME = {"ansible_user": "me"}
GOOD = {
    # Open MPI and DeepSpeed
    "b slots=8 max_slots=16\na": {"b": {"slots": 8, "max_slots": 16}, "a": {}},
    "me@a\tSlots = 8 port=22345": {"a": {**ME, "slots": 8, "ansible_port": 22345}},
    "a cpu=2 user-name=me\nb count-max=4": {"a": {**ME, "slots": 2}, "b": {"slots": 4, "max_slots": 4}},
    "a max_slots=2 slots=4": {"a": {"slots": 4, "max_slots": 4}},
    "a slots=2\na": {"a": {"slots": 3}},
    "a#x\nb // y\n/* c\nd */ e /* f */ slots=1\n; g": {"a": {}, "b": {}, "e": {"slots": 1}},
    "^a2\na[1-3]\n-a3": {"a1": {}},
    "rank 0=a slot=0:1\nrank 1=a slot=2\nrank 2=b slot=0": {"a": {"slots": 2}, "b": {"slots": 1}},
    "a.x\na.y": {"a.x": {}, "a.y": {}},
    "me@fd00::1 slots=8": {"fd00::1": {**ME, "slots": 8}},
    # MPICH
    "a:8 user=me binding=user:0,1 # c": {"a": {**ME, "slots": 8, "binding": "user:0,1"}},
    "a:4\nb:128\na:4": {"a": {"slots": 8}, "b": {"slots": 128}},
    # pdsh and Slurm
    "a[1,3], b:2 ,ssh:me@c,": {"a1": {}, "a3": {}, "b": {"slots": 2}, "c": ME},
    "192.0.2.[1-2]:8": {"192.0.2.1": {"slots": 8}, "192.0.2.2": {"slots": 8}},
    # PBS
    "A\nb\na": {"A": {"slots": 2}, "b": {"slots": 1}},
    # pssh
    "a:22\nb:1024 me": {"a": {"ansible_port": 22}, "b": {**ME, "ansible_port": 1024}},
    "me@a:8\nme@a:8": {"a": {**ME, "ansible_port": 8}},
    "[fd00::1]:2222\n[fd00::2]": {"fd00::1": {"ansible_port": 2222}, "fd00::2": {}},
    "a\na:2222": {"a": {}, "a-2222": {"ansible_host": "a", "ansible_port": 2222}},
    "a:2222\na:2223\n^a:2222": {"a-2223": {"ansible_host": "a", "ansible_port": 2223}},
    # INI without sections
    "a[1:2]:222 ansible_host=h": {name: {"ansible_host": "h", "ansible_port": 222} for name in ("a1", "a2")},
    'a u=https://h/* e= q=\'x # y\' d="\\"" n=010': {
        "a": {"u": "https://h/*", "e": "", "q": "x # y", "d": '"', "n": "010"}
    },
}
BAD = {
    "a:129": "GPUFABRIC_HOSTFILE_COLON",
    "a:1023": "slots=1023 or port=1023",
    "a:0": "from 1 to 65535",
    "a:65536": "from 1 to 65535",
    "a:": "whole number",
    "a: 8": "without spaces",
    "a 8": "slots=N or port=N",
    "a slots 8": "unexpected 'slots'",
    "a slots=-1": "whole number",
    "a slots=": "whole number",
    "a:4 slots=8": "two values (8 and 4)",
    "a slots=8 max_slots=4": "below slots=8",
    "OK slots=8": "already on line 1",
    "me@a you": "two values",
    "gpu1 gpu2": "a host or a user",
    "192.0.2.1 gpu1\n192.0.2.2 gpu2": "a host or a user",
    "slots=8": "starts with a host",
    "a x-y=1": "not a variable name",
    "a x='y": "never closed",
    "/* a\nb": "never closed",
    "#include more": "not followed",
    "+n3": "allocation",
    "a;b": "not a host name",
    "{{a}}": "not a host name",
    "../a": "not a host name",
    "--a": "not a host name",
    "gpu\u200b1": "\\u200b",
    "a" * 64: "not a host name",
    "a,8": "nor an IP address",
    "192.0.2.256": "nor an IP address",
    "fd00:::1": "nor an IP address",
    "all": "name of a group",
    "me:secret@a": "'me:...' is not a user name",
    "a\0": "zero bytes",
    "a[2-1]": "backwards",
    "a:2222\na:2223\na-2222": "would be named a-2222",
    "a[1-100000]": "100,001 hosts",
    "a[1-999999999][1-999999999]": "the limit is 100,000",
    "a[1-99999]," * 11: "the limit is 1,000,000",
}


@pytest.mark.parametrize("text", GOOD)
def test_dialects(text):
    assert is_hostfile(text, "hostfile")
    assert list(parse(text).hosts.items()) == list(GOOD[text].items())


@pytest.mark.parametrize("line", BAD)
def test_a_bad_line_is_refused_with_its_number_and_cause(line):
    assert is_hostfile(line, "hostfile")
    with pytest.raises(HostfileError, match=re.escape(BAD[line])) as refusal:
        parse(f"ok\n{line}")
    assert refusal.value.line == 2


@pytest.mark.parametrize(("text", "cause"), [("", "no hosts"), ("# a\n", "no hosts"), ("a\n^a", "is excluded")])
def test_a_file_without_hosts_is_refused(text, cause):
    assert is_hostfile(text, "hostfile")
    with pytest.raises(HostfileError, match=cause):
        parse(text)


def test_too_many_lines_are_refused_unread():
    with pytest.raises(HostfileError, match="limit of 1,000,000 lines"):
        parse("?\n" * 1_000_001)


def test_a_huge_line_is_refused_unread():
    with pytest.raises(HostfileError, match="limit of 1,048,576 characters") as refusal:
        parse("ok\n" + "a" * 15_000_000)
    assert refusal.value.line == 2


def test_the_setting_decides_what_follows_the_colon():
    assert parse("a:8", "port").hosts == {"a": {"ansible_port": 8}}
    assert parse("a:22", "slots").hosts == {"a": {"slots": 22}}


def test_an_exclusion_that_matches_nothing_warns():
    assert parse("a\n^b").warnings == [(2, "'b' is excluded, but the file does not list it")]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("hosts", "a\n[gpu] # c\nb"),
        ("hosts", "[all:vars]\nx=1"),
        ("hosts", "---\nall:\n  hosts:\n    a:"),
        ("hosts", "all: {hosts: {a: }}"),
        ("hosts", '{"all": {}}'),
        ("hosts", "#!/bin/sh\necho"),
        ("cloud.yml", "strict: true\nplugin: constructed"),
        ("hosts.yml", "all:"),
        ("hosts.toml", "all.hosts.a = {}"),
        ("/etc/ansible/hosts", "# nothing"),
    ],
)
def test_ansibles_own_formats_are_left_alone(path, text):
    assert not is_hostfile(text, path)


@given(st.dictionaries(st.from_regex(r"n[a-z0-9]{1,6}", fullmatch=True), st.integers(2, 21), min_size=1))
def test_all_dialects_agree(slots):
    for form in ("{0} slots={1}\n".format, " {0}:{1} # c\n\n".format, lambda name, count: f"{name}\n" * count):
        text = "".join(form(*item) for item in slots.items())
        assert parse(text).hosts == {name: {"slots": count} for name, count in slots.items()}


@given(st.lists(st.sampled_from([*"ab18:@[]-,=^#'\"{ \n", "slots", "rank ", "/*", "*/", "::"]), max_size=8))
def test_any_text_gives_safe_names_or_a_refusal(pieces):
    try:
        hosts = parse("".join(pieces)).hosts
    except HostfileError:
        return
    assert all(re.fullmatch(r"[\w:][\w:.-]*", name) for name in hosts)
