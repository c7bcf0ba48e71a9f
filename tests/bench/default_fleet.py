"""Like nodes with every default component, which the rows share."""

from support.lab.building import BUILT, default_settings
from support.lab.cache import call
from support.lab.play import ALL_TASKS

COMPILE_LOG = "/tmp/compile-seconds"
# The children of the stand-in's setup.py are ninja and the compilers.
NOTE_COMPILE_TIME = f"""
import atexit, os
atexit.register(lambda: open({COMPILE_LOG!r}, "a").write(f"{{sum(os.times()[2:4])}}\\n"))
"""
INSTALLED = ("etc", "opt", "usr", "var/lib/dpkg")
NOT_COPIED = ("etc/ssh", "etc/hostname", "etc/hosts", "etc/machine-id", "*gpufabric-mesh*", "opt/gpufabric/*mesh*")


class DefaultFleet:
    def __init__(self, lab, build_wait=0):
        self.lab = lab
        self.nodes = []
        changes = {name: {"note_build.sh": lambda text: f"{text}sleep {build_wait}\n"} for name in BUILT}
        changes["deepep"]["setup.py"] = lambda text: NOTE_COMPILE_TIME + text
        self.settings = default_settings(lab, changes)

    def grow(self, size):
        """Add nodes and converge the fleet. Returns the cost. The first nodes are bare; later ones start as copies."""
        new = [self.lab.add(f"gpu{index + 1:02}", torch=True) for index in range(len(self.nodes), size)]
        if self.nodes:
            self._copy(self.nodes[-1], new)
        self.nodes += new
        cost = self.site(self.nodes, env=ALL_TASKS)
        assert cost.result.report["counts"] == {"ready": size}, cost.result.output
        return cost

    def _copy(self, model, nodes):
        """All that was installed but the mesh. The POSIX format keeps the exact times, which the manifests hold."""
        archive, left_out = self.lab.folder / "installed.tar", [f"--exclude={name}" for name in NOT_COPIED]
        call(
            "tar",
            "--format=posix",
            "--numeric-owner",
            "-cf",
            archive,
            "-C",
            model._folder / "upper",
            *left_out,
            *INSTALLED,
        )
        for node in nodes:
            node.wait()
            call("tar", "--numeric-owner", "-xf", archive, "-C", node._root)

    def site(self, nodes, env=None, **more):
        return self.lab.measure("site.yml", nodes=nodes, settings={**self.settings, **more}, env=env)

    def compile_seconds(self):
        """What the nodes' compilers have spent on DeepEP so far."""
        logs = (node.read(COMPILE_LOG) for node in self.nodes if node.exists(COMPILE_LOG))
        return sum(float(line) for log in logs for line in log.split())
