"""A node that is looked at again and again: its tree, its kernel log and its logbook, through to its findings."""

import shutil
from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.kernel_log import events_in
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.parts import read_counters, read_parts
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.observe.entries import HOUR, Look, entered
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.logbook import empty_logbook
from support.facts import collect
from support.gpu_diagnosis import diagnose, evidence, host_tree, unforked
from support.lab.machines import H100_PAIR

START = 1_800_000_000  # 2027-01-15 08:00 UTC


def xid(code, text="something", gpu=H100_PAIR.gpus[1]):
    return f"NVRM: Xid (PCI:{gpu.pci[:-2]}): {code}, {text}"


def with_port(machine, index, **changes):
    ports = (replace(port, **changes) if number == index else port for number, port in enumerate(machine.ports))
    return replace(machine, ports=tuple(ports))


class WatchedNode:
    def __init__(self, root):
        self.root, self.machine, self.files = root, H100_PAIR, {}
        self.book, self.now, self.boots, self.uuids = empty_logbook(), START, 0, {}
        self.reboot()

    def reboot(self):
        self.boots, self.booted, self.records = self.boots + 1, self.now, []

    def wait(self, hours):
        self.now += hours * HOUR

    def log(self, *messages):
        for message in messages:
            self.records.append(f"4,{len(self.records)},{int((self.now - self.booted) * 1e6)},-;{message}".encode())

    def facts(self, recovery="none"):
        shutil.rmtree(self.root / "proc", ignore_errors=True)
        with unforked():
            facts = collect(sysroot=str(host_tree(self.root, self.machine, self.files)))
        facts["os"]["boot_id"] = str(self.boots)
        for gpu in facts["gpus"]:
            gpu["uuid"] = self.uuids.get(gpu["index"], gpu["uuid"])
        nothing = {"uncorrected_errors": 0, "row_remap": None, "nvlinks": None, "fabric": None, "recovery": recovery}
        facts["gpu_health"]["gpus"] = [
            {"index": gpu["index"], "serial": f"16{gpu['uuid'][-2:]}", **nothing} for gpu in facts["gpus"]
        ]
        return facts

    def look(self, accept=False, **options):
        """The evidence of each finding."""
        facts, root = self.facts(**options), Sysroot(str(self.root))
        events = list(events_in(self.records, self.now - self.booted))
        look = Look(facts, read_parts(root, facts), read_counters(root, facts), events, self.now)
        self.book = entered(self.book, look, 24, accept)
        logbook = {"parts": self.book["parts"], "incidents": self.book["incidents"], "unread": []}
        self.host = diagnose(facts, seen={"logbook": logbook})
        return evidence(self.host)
