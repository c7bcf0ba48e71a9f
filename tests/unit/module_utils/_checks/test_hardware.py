import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.hardware import present
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.hardware import read_hardware, remember_hardware
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.final_probe import hardware_to_remember
from support.fleet import observation
from support.gpu_diagnosis import diagnose, evidence

RECEIPTS = {"job_env": {"digest": "a", "version": "", "commits": {}, "broken": None}}
OURS = ("gpu_missing", "rail_lost", "nvlinks_lost", "hardware_memory_damaged")


def gpu(index, pci=None, **more):
    return {
        "index": index,
        "name": "H100",
        "pci": pci or f"0000:{index + 1}0:00.0",
        "arch": "sm_90",
        "mig": False,
        **more,
    }


def port(index, **more):
    link = {"active": True, "link_layer": "InfiniBand", "rate_gbps": 400, "management": False, "driver": "mlx5_core"}
    return {
        "device": f"mlx5_{index}",
        "port": 1,
        "pci": f"0000:{index + 1}1:00.0",
        "nearest_gpu": index,
        **link,
        **more,
    }


WHOLE = {"gpus": [gpu(0), gpu(1)], "rdma.ports": [port(0), port(1)]}
KNOWN = present(observation(WHOLE)["observation"]["facts"])
SEEN = {"hardware": {"known": KNOWN, "damaged": False}}


def losses(facts, seen=SEEN):
    return {name: text for name, text in evidence(diagnose({**WHOLE, **facts}, seen=seen)).items() if name in OURS}


def remembered(facts, seen=SEEN, check_mode=False, **settings):
    request = hardware_to_remember(observation({**WHOLE, **facts}, seen, **settings), check_mode)
    return request and request["hardware"]


@pytest.mark.parametrize(
    ("facts", "finding", "words"),
    [
        ({"gpus": [gpu(0, "0000:20:00.0")]}, "gpu_missing", "GPU 0, H100 at 0000:10:00.0"),
        ({"gpus": [gpu(0), gpu(1, arch="sm_80")]}, "gpu_missing", "0000:20:00.0"),
        ({"rdma.ports": [port(1, device="mlx5_0")]}, "rail_lost", "mlx5_0:1 at 0000:11:00.0 is gone"),
        ({"rdma.ports": [port(0), port(1, active=False)]}, "rail_lost", "mlx5_1:1 at 0000:21:00.0 is down"),
        ({"rdma.ports": [port(0, rate_gbps=100), port(1, rate_gbps=100)]}, "rail_lost", "runs at 100 Gb/s"),
        ({"rdma.ports": [port(0), port(5, rate_gbps=200)]}, "rail_lost", "0000:21:00.0 is gone"),
    ],
)
def test_a_loss_names_the_part_and_is_not_remembered_as_normal(facts, finding, words):
    assert list(losses(facts)) == [finding]
    assert words in losses(facts)[finding]
    assert remembered(facts) is None


@pytest.mark.parametrize(
    "facts",
    [
        {"gpus": [gpu(0), gpu(1, "0000:90:00.0", name="NVIDIA H100")]},
        {"rdma.ports": [port(0), port(7, nearest_gpu=1)]},
        {"rdma.ports": [port(0, device="ibp1"), port(1, device="ibp2")]},
        {"rdma.ports": [port(0, rate_gbps=800), port(1, rate_gbps=800)]},
        {"gpus": [gpu(0), gpu(1), gpu(2)]},
    ],
)
def test_a_replaced_renamed_or_added_part_is_no_loss_and_becomes_the_normal(facts):
    assert losses(facts) == {}
    assert remembered(facts) == present(observation({**WHOLE, **facts})["observation"]["facts"])


def test_partitions_of_a_gpu_count_once():
    assert losses({"gpus": [gpu(index, f"0000:{index // 2 + 1}0:00.{index % 2}") for index in range(4)]}) == {}


def test_what_could_not_be_read_is_no_loss():
    facts = {"rdma.ports": [], "unknown": {"rdma": "it hung"}}
    assert (losses(facts), remembered(facts)) == ({}, None)


def test_only_a_node_that_gpufabric_has_set_up_or_accepted_starts_to_remember():
    none = {"hardware": {"known": None, "damaged": False}}
    assert remembered({}, none) is None
    assert remembered({}, {**none, "receipts": RECEIPTS}, check_mode=True) is None
    assert (
        remembered({}, {**none, "receipts": RECEIPTS}) == remembered({}, none, gpufabric_accept_hardware=True) == KNOWN
    )


def test_a_damaged_record_is_reported_and_not_replaced(tmp_path):
    remember_hardware(str(tmp_path), KNOWN)
    assert read_hardware(str(tmp_path)) == SEEN["hardware"]
    (tmp_path / "hardware.json").write_text((tmp_path / "hardware.json").read_text().replace("400", "100"))
    seen = {"hardware": read_hardware(str(tmp_path)), "receipts": RECEIPTS}
    assert (list(losses({}, seen)), remembered({}, seen)) == (["hardware_memory_damaged"], None)


def test_a_gpu_with_fewer_nvlinks_than_it_had_is_named():
    def with_links(up):
        own = {"index": 0, "uncorrected_errors": 0, "row_remap": None, "fabric": None}
        health = {"gpus": [{**own, "nvlinks": {"up": up, "down": [], "switch": False}}]}
        return observation({**WHOLE, "gpu_health": health})["observation"]["facts"]

    found = evidence(diagnose(with_links(8), seen={"hardware": {"known": present(with_links(12)), "damaged": False}}))
    assert found["nvlinks_lost"] == "GPU 0 at 0000:10:00.0 has 8 NVLinks up, and had 12"
