import os
import signal

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import guard
from ansible_collections.gpufabric.stack.plugins.module_utils._base.guard import FAILED, Reader, fill_in, guarded

FAULTS = [(signal.pause, 0, "no answer"), (os.abort, 30, "signal 6"), (lambda: 1 / 0, 30, "division by zero")]


def process(name):
    return Reader(name, lambda why: {name: os.getpid()}, 30)


def test_readers_share_one_child_and_see_what_the_earlier_ones_have_entered():
    def doubting(why):
        why["first.part"] = "it is unreadable"
        return {"first": os.getpid()}

    record, unknown = {}, {}
    second = Reader("second", lambda why: {"second": [record["first"], list(unknown)]}, 30)
    fill_in(record, [Reader("first", doubting, 30), second, process("third")], unknown)
    assert record["first"] == record["third"] != os.getpid()
    assert record["second"] == [record["first"], ["first.part"]]
    assert unknown == {"first.part": "it is unreadable"}


@pytest.mark.parametrize(("fault", "timeout", "reason"), FAULTS)
def test_a_reader_that_fails_costs_only_its_own_fields(monkeypatch, fault, timeout, reason):
    monkeypatch.setattr(guard, "_GRACE", 0.5)
    record, unknown = {"sick": "as it was"}, {}
    told = Reader("told", lambda why: {"told": [record["before"], record["sick"], list(unknown)]}, 30)
    sick = Reader("sick", lambda why: fault(), timeout)
    fill_in(record, [process("before"), sick, process("after"), told], unknown)
    assert record["told"] == [record["before"], "as it was", ["sick"]]
    assert len({record["before"], record["after"], os.getpid()}) == 3
    assert list(unknown) == ["sick"]
    assert unknown["sick"].startswith(FAILED)
    assert reason in unknown["sick"]
    for child in (record["before"], record["after"]):
        assert not os.path.exists(f"/proc/{child}")


def test_one_reader_gives_its_value_or_the_fallback():
    unknown = {}
    assert guarded("well", lambda why: 1, None, 30, unknown) == 1
    assert guarded("sick", lambda why: os.abort(), "fallback", 30, unknown) == "fallback"
    assert list(unknown) == ["sick"]
