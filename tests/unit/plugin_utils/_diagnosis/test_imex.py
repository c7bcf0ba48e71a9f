import copy

import pytest
from support.gpu_diagnosis import diagnose, diagnose_fleet, evidence
from support.gpu_faults import (
    IMEX,
    TRAY,
    read,
)


def test_imex_is_stopped_unless_a_scheduler_starts_it_for_jobs():
    stopped = {**IMEX, "/proc/71/comm": None}
    assert list(evidence(diagnose(read(TRAY, stopped)))) == ["imex_not_running"]
    assert evidence(diagnose(read(TRAY, {**stopped, "/proc/9/comm": "kubelet"}))) == {}


def test_the_imex_peer_list_is_where_the_configuration_says():
    files = {"/etc/nvidia-imex/config.cfg": "IMEX_NODE_CONFIG_FILE=/srv/trays", "/srv/trays": "192.0.2.7"}
    assert read(TRAY, {**IMEX, **files})["gpu_health"]["imex"]["nodes"] == ["192.0.2.7"]


@pytest.mark.parametrize(
    ("listed", "clique", "finding", "words"),
    [
        ("abc", "one", None, ""),
        ("ac", "one", "imex_peers_differ", "lacks b"),
        ("cba", "one", "imex_peers_differ", "another order"),
        ("abcx", "one", "imex_peers_differ", "has"),
        ("abc", "stray", "nvlink_clique_differs", "clique is stray"),
        ("xyz", "one", "nvlink_clique_differs", "have two"),
    ],
)
def test_the_odd_tray_of_two_racks_is_named_and_no_other(listed, clique, finding, words):
    healthy = read(TRAY, IMEX)

    def tray(nodes, clique):
        facts, fabric = copy.deepcopy(healthy), {"state": "completed", "error": None, "clique": clique}
        unread = dict.fromkeys(("nvlinks", "row_remap", "uncorrected_errors"))
        facts["gpu_health"]["gpus"] = [{"index": index, "fabric": fabric, **unread} for index in range(2)]
        facts["gpu_health"]["imex"]["nodes"] = list(nodes)
        return facts

    racks = {**dict.fromkeys("ab", tray("abc", "one")), **dict.fromkeys("xyz", tray("xyz", "two"))}
    hosts = diagnose_fleet({**racks, "c": tray(listed, clique)})
    found = {(name, *item) for name, host in hosts.items() for item in evidence(host).items()}
    assert [(name, check, words in text) for name, check, text in found] == ([("c", finding, True)] if finding else [])
