import itertools

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.peer_findings import judge_peers, summarize

OK = {"status": "ok", "detail": None}
DRIVER = {**OK, "code": 0, "library": "/usr/lib/libcuda.so.1", "version": "13.0"}


def result(count=3, link="nvswitch", changed=None, **top):
    pairs = [
        {"source": source, "target": target, "link": link, **OK, **(changed or {}).get((source, target), {})}
        for source, target in itertools.permutations(range(count), 2)
    ]
    return {
        "require": "auto",
        "move_data": True,
        "inventory_error": None,
        "unreachable": [],
        "visible_devices": None,
        "driver": DRIVER,
        "compat": None,
        "gpus": [{"index": index, "mig": False, "visible": True, **OK} for index in range(count)],
        "pairs": pairs,
        "ipc": OK,
        **top,
    }


def severities(probe):
    return {finding["id"]: finding["severity"] for finding in judge_peers(probe)[0]}


@pytest.mark.parametrize(
    ("require", "others", "link", "required"),
    [
        ("auto", "nvswitch", "nvswitch", True),
        ("auto", "nvswitch", "pcie", True),
        ("auto", "pcie", "nvlink", True),
        ("auto", "nvlink", "pcie", False),
        ("auto", None, None, False),
        ("all", "pcie", "pcie", True),
        ("nvlink", "nvswitch", "nvswitch", True),
        ("nvlink", "nvswitch", "pcie", False),
        ("none", "nvswitch", "nvswitch", False),
    ],
)
def test_which_missing_pair_is_an_error(require, others, link, required):
    found = severities(result(link=others, changed={(0, 1): {"status": "no_access", "link": link}}, require=require))
    assert found.get("peer_access_missing") == ("error" if required else None)
    assert found.get("peer_access_partial") == (None if required else "info")


@pytest.mark.parametrize(("link", "advice"), [("pcie", "iommu=pt"), ("nvswitch", "nvidia-smi nvlink")])
def test_dropped_writes_are_an_error_even_when_nothing_is_required(link, advice):
    probe = result(link=link, changed={(2, 0): {"status": "dropped", "detail": "lost"}}, require="none")
    [finding] = judge_peers(probe)[0]
    assert (finding["severity"], finding["evidence"]) == ("error", "GPU 2->0: lost")
    assert advice in finding["remedy"]
    assert summarize(probe) == "5 of 6 ordered pairs proven; IPC ok"


def test_absent_nvlinks_are_noticed():
    assert severities(result(link="pcie", require="nvlink")) == {"nvlink_absent": "warning"}
    assert severities(result(changed={(0, 1): {"link": "pcie"}})) == {"nvlink_down": "warning"}


def test_long_lists_are_cut():
    everything = {pair: {"status": "no_access"} for pair in itertools.permutations(range(8), 2)}
    [finding] = judge_peers(result(8, changed=everything))[0]
    assert finding["evidence"].endswith("GPU 1->5 and 44 more")


def test_each_start_failure_has_its_own_cause_and_remedy():
    failures = [
        {**DRIVER, "status": "failed", "detail": "no", "code": code} for code in (34, 35, 100, 802, 803, 804, 3)
    ]
    judged = [judge_peers(result(0, driver=driver)) for driver in failures]
    for key in ("id", "summary", "remedy"):
        assert len({findings[0][key] for findings, _not_tested in judged}) == len(failures)
    assert all(not_tested == ["peer access and CUDA IPC: CUDA did not start"] for _findings, not_tested in judged)


@pytest.mark.parametrize(("require", "severity"), [("auto", "warning"), ("all", "error")])
def test_mig_fails_only_when_all_pairs_are_demanded(require, severity):
    probe = result(2, pairs=[], require=require)
    probe["gpus"][0].update(mig=True, visible=False)
    assert severities(probe) == {"mig_enabled": severity}


def test_a_gpu_that_cuda_misses_is_an_error_unless_the_user_hid_it():
    probe = result(2, pairs=[])
    probe["gpus"][1].update(visible=False, status="not_tested")
    assert severities(probe) == {"gpu_hidden": "error"}
    assert judge_peers({**probe, "visible_devices": "0"}) == ([], ["GPU 1: hidden from CUDA"])


def test_pairs_that_were_not_tried_are_not_counted_as_unproven():
    untried = {"status": "not_tested", "detail": None}
    pairs = dict.fromkeys(itertools.permutations(range(3), 2), untried)
    assert summarize(result(changed=pairs, ipc=untried, move_data=False)) == "not tested: the node is busy"
    broken = {**DRIVER, "status": "failed", "detail": "cuInit failed"}
    assert summarize(result(changed=pairs, ipc=untried, driver=broken)) == "not tested: cuInit failed"
