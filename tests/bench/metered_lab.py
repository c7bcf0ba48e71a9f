"""A lab that says what each play cost."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from support.lab.lab import Lab
from support.lab.play import Result

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Cost:
    result: Result
    wall: float
    cpu: float  # the controller's
    peak_mb: float  # of the controller's largest process
    tasks: dict[str, float]
    node_cpu: float  # of all nodes together


class MeteredLab(Lab):
    def start(self, *argv, **options):
        return super().start(sys.executable, HERE / "meter.py", self.folder / "cost.json", *argv, **options)

    def measure(self, *arguments, **options):
        """Takes what play takes. A play that fails is no measurement."""
        for node in self.nodes.values():
            node.wait()
        before = self._node_cpu()
        result = self.play(*arguments, **options).succeeded()
        return Cost(result, **json.loads((self.folder / "cost.json").read_text()), node_cpu=self._node_cpu() - before)

    def _node_cpu(self):
        stats = (path.read_text().split() for path in self._sandbox.cgroup.glob("node-*/cpu.stat"))
        return sum(int(stat[stat.index("usage_usec") + 1]) for stat in stats) / 1e6
