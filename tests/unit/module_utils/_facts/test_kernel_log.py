import errno
import os
import random

from ansible_collections.gpufabric.stack.plugins.module_utils._facts import kernel_log

FALLEN = b"3,7,5000000,-;NVRM: The NVIDIA GPU 0000:3b:00.0\\x0aNVRM: installed has\\x0aNVRM: fallen off the bus\n"
RECORDS = [
    b"6,1,1000000,-;NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.65.06\n",
    b"6,2,2000000,-;mlx5_core 0000:1a:00.0: Port module event\n SUBSYSTEM=pci\n",
    b"4,5,4000000,-,caller=T1;NVRM: Xid (PCI:0000:18:00): 119, Timeout\n",
    FALLEN,
]


def summary(events):
    return [(event.sequence, event.xid and event.xid.code) for event in events]


def test_the_device_gives_a_record_at_a_time_and_may_have_wrapped(monkeypatch):
    answers = iter([OSError(errno.EPIPE, ""), *RECORDS, OSError(errno.EAGAIN, "")])

    def read(_descriptor, _size):
        answer = next(answers)
        if isinstance(answer, OSError):
            raise answer
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(os, "read", read)
        events = kernel_log.read_kernel_log(os.devnull)
    assert summary(events) == [(1, None), (5, 119), (7, 79)]


def test_an_event_has_its_age():
    assert [event.age for event in kernel_log.events_in([FALLEN], uptime=65)] == [60]


def test_a_message_that_a_user_can_word_is_no_event():
    crash = b"6,9,1,-;a.out[7]: segfault in NVRM: Xid (PCI:0000:18:00): 79, x"
    assert summary(kernel_log.events_in([crash], 1)) == []


def test_noise_and_cut_records_neither_crash_it_nor_hide_an_event(tmp_path):
    dice = random.Random(1)
    for _case in range(50):
        noise = [bytes(dice.choices(range(256), k=dice.randrange(3000))), FALLEN[: dice.randrange(40)]] * 4
        (tmp_path / "kmsg").write_bytes(b"\n".join([*noise, FALLEN]))
        assert summary(kernel_log.read_kernel_log(str(tmp_path / "kmsg"))) == [(7, 79)]
