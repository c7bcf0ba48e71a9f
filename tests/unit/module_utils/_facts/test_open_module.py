import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.open_module import need_open_module
from support.saved_files import sysroot_of

CARDS = {"a100": ("0x20b5", "0x030200"), "b200": ("0x2901", "0x030200"), "rtx5090": ("0x2b85", "0x030000")}
CARDS["rtx4050"] = ("0x28e1", "0x030000")


@pytest.mark.parametrize(
    ("flavor", "working", "dead", "named"),
    [
        ("proprietary", [], ["rtx4050", "rtx5090"], ["rtx5090"]),
        ("proprietary", ["a100"], ["b200", "rtx5090"], ["b200"]),
        ("proprietary", ["b200"], ["a100"], []),
        ("open", [], ["b200"], []),
    ],
)
def test_only_a_blackwell_that_does_not_work_is_blamed_on_the_module(flavor, working, dead, named):
    places = {card: f"0000:0{number}:00.0" for number, card in enumerate([*working, *dead])}
    files = {
        f"sys/bus/pci/devices/{pci}/{name}": value
        for card, pci in places.items()
        for name, value in (("vendor", "0x10de"), ("device", CARDS[card][0]), ("class", CARDS[card][1]))
    }
    facts = {"driver": {"flavor": flavor, "error": None}, "gpus": [{"pci": places[card]} for card in working]}
    with sysroot_of(files) as root:
        root._on_disk, root.live = lambda path: root._base + path, True
        assert need_open_module(root, facts) == [places[card] for card in named]
