import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.line import parse_line
from hypothesis import given
from hypothesis import strategies as st

PREFIXES = {
    "[rank12]: ": {"rank": 12},
    "[default3]:": {},
    "  7: ": {"task": "7"},
    "[1,5]<stderr>:": {"rank": 5},
    "[prterun-gpu01-4711@1,5]<stdout>: ": {"rank": 5},
    "(RayTrainWorker pid=4711, ip=192.0.2.7) ": {"host": "192.0.2.7"},
    "(VllmWorker rank=3 pid=4711) ": {"rank": 3},
    "(Worker_TP1 pid=4711) ERROR 12-27 03:12:09 [multiproc_executor.py:671] ": {"calm": False},
    "WARNING 12-27 03:12:09 [config.py:12] ": {"calm": True},
    "[pod/worker-2/pytorch] ": {"host": "worker-2"},
    "2026-12-27T03:12:09.123456789Z ": {},
    "2026-12-27T03:12:09.123456789+01:00 stderr F ": {},
    "Dec 27 03:12:09 gpu02 kernel: ": {"host": "gpu02"},
    "[Sun Dec 27 03:12:09 2026] ": {},
    "[1798377356.810201] [gpu04:4711 :0] ": {"host": "gpu04", "pid": "4711"},
    "gpu05: ": {"host": "gpu05"},
}


@pytest.mark.parametrize("prefix", PREFIXES)
def test_each_prefix_tells_what_it_knows(prefix):
    line = parse_line("log", 1, f"{prefix}ValueError: no")
    assert {key: getattr(line, key) for key in PREFIXES[prefix]} == PREFIXES[prefix]
    assert line.rank == PREFIXES[prefix].get("rank")


@given(st.lists(st.sampled_from(list(PREFIXES)), max_size=4))
def test_prefixes_stack(prefixes):
    assert parse_line("log", 1, "".join(prefixes) + "ValueError: no").message == "ValueError: no"


def test_nccls_number_is_a_gpu_and_sruns_a_task():
    line = parse_line("log", 1, "3: step 5[2026-12-27 03:12:09] gpu01:738:955 [6] socket.cc:72 NCCL WARN closed")
    assert (line.host, line.pid, line.gpu, line.task, line.rank) == ("gpu01", "738", "6", "3", None)


def test_times_compare_across_forms_and_new_year():
    old, new = parse_line("a", 9, "[E1231 23:59:58.1 x.cpp:1] a"), parse_line("b", 1, "Jan  1 00:00:03 gpu01 kernel: b")
    assert (new.seconds_after(old), old.precedes(new), new.precedes(old)) == (5, True, False)
    assert parse_line("a", 1, "[E1399 23:59:58.1 x.cpp:1] a").time is None


@given(st.lists(st.sampled_from([*PREFIXES, "[Rank ", "NCCL WARN", "]", "9" * 50]) | st.text("a1 :[]é٣", max_size=5)))
def test_any_text_is_a_line(pieces):
    line = parse_line("log", 1, "".join(pieces))
    assert line.message in line.text
    assert not line.precedes(line)
