"""A node that is a systemd-nspawn container on an overlay."""

import os
import shutil
import signal
import subprocess

from support.lab.cache import CUDA, call, toolkit_layer
from support.lab.images import TORCH, image, torch_layer
from support.lab.local_node import LOGS, LocalNode
from support.lab.sandbox import DATA, remove_cgroup
from support.lab.tree import write_tree

SIMULATED = ("sys/bus", "sys/class", "sys/devices", "sys/module", "proc/driver")
REAL = ("class/net", "devices/system", "devices/virtual/net")  # init.sh keeps these parts of /sys reachable

CONNECT = """
    ip netns add "$1"
    ip link add "$2" master bridge0 up type veth peer name lab0 netns "$1"
    ip -n "$1" address add "$3/24" dev lab0
    ip -n "$1" link set lab0 up
    ip -n "$1" link set lo up
"""
# Two systemds must not share a cgroup, nor two nspawns their state in /run.
ISOLATE = 'echo 0 >"$1/cgroup.procs"; shift; mount --mkdir -t tmpfs tmpfs /run/systemd; exec "$@"'


class Container(LocalNode):
    def __init__(self, sandbox, name, address, *, release, toolkit, torch, shared):
        super().__init__(sandbox, name, address)
        self._shared = shared
        self._logs = self._folder
        self._cgroup = sandbox.cgroup / f"node-{name}"
        self._root = sandbox.view(self._folder / "root")
        layers = [image(release)]
        if toolkit:
            layers.insert(0, toolkit_layer(CUDA if toolkit is True else toolkit))
        if torch:
            layers.insert(0, torch_layer(release, TORCH if torch is True else torch))
        self._mount(layers)
        self._configure(release)
        self._put("usr/sbin/lab-init", (DATA / "init.sh").read_text(), 0o755)
        sandbox.call("sh", "-ec", CONNECT, "sh", name, "veth" + address.rpartition(".")[2], address)

    def _mount(self, layers):
        upper, work, root = (self._folder / name for name in ("upper", "work", "root"))
        call("mkdir", "-p", upper, work, root, umask=0o022)
        options = f"volatile,lowerdir={':'.join(map(str, layers))},upperdir={upper},workdir={work}"
        self._sandbox.call("mount", "-t", "overlay", "-o", options, "overlay", root)

    def add_address(self, address):
        """The node may not change its own network."""
        self._sandbox.call("ip", "-n", self.name, "address", "add", f"{address}/24", "dev", "lab0")

    def block_tcp(self, blocked=True, but=()):
        """A firewall that lets only SSH and those ports through, in both directions."""
        for rule in (
            *(f"10 ipproto tcp {end} {port} lookup main" for port in (22, *but) for end in ("sport", "dport")),
            "12 iif lo ipproto tcp prohibit",
        ):
            self._sandbox.call("ip", "-n", self.name, "rule", "add" if blocked else "del", "priority", *rule.split())

    def throttle(self, rate):
        """Limit what it sends, such as to 20mbit. None lifts the limit."""
        shape = ("tbf", "rate", rate, "burst", "64kb", "latency", "200ms") if rate else ()
        self._sandbox.call("tc", "-n", self.name, "qdisc", "add" if rate else "del", "dev", "lab0", "root", *shape)

    def set_link(self, up):
        """Plug or pull the cable. Connections are not told."""
        self._sandbox.call("ip", "link", "set", "veth" + self.address.rpartition(".")[2], "up" if up else "down")

    def set_machine(self, machine):
        self.machine = machine
        self._set_tree(machine)
        self._set_driver(machine)

    def _set_tree(self, machine):
        tree = self._folder / "machine"
        # The node has these folders mounted, so they stay and their content is replaced.
        for name in SIMULATED:
            (tree / name).mkdir(parents=True, exist_ok=True)
            for entry in (tree / name).iterdir():
                shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        write_tree(machine, tree)
        for name in REAL:
            link = tree / "sys" / name
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(f"/run/lab/real/{name}")
        call("chmod", "-R", "a+rX", tree)

    def _power_on(self):
        remove_cgroup(self._cgroup)
        self._cgroup.mkdir()
        inside = str(self._cgroup).replace("/cgroup/unified/", "/cgroup/", 1)
        nspawn = [
            *("systemd-nspawn", "--register=no", "--keep-unit", "--kill-signal=SIGRTMIN+4"),
            *("--resolv-conf=off", "--timezone=off", "--link-journal=no", "--settings=no"),
            "--system-call-filter=bpf",  # for the containers on a node
            f"--machine={self.name}",
            f"--directory={self._folder}/root",
            f"--network-namespace-path=/run/netns/{self.name}",
            f"--bind-ro={self._folder}/machine:/run/lab/machine",
            *(f"--bind={self._folder}/{log}:/run/lab/{log}" for log in LOGS),
            *(f"--bind={folder}:{path}" for path, folder in self._shared.items()),
            "/usr/sbin/lab-init",
        ]
        with open(self._folder / "console", "w") as console:
            self._process = subprocess.Popen(
                self._sandbox.command("unshare", "--mount", "sh", "-ec", ISOLATE, "sh", inside, *nspawn),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                env={"PATH": os.environ["PATH"], "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"},
                start_new_session=True,
            )

    def _power_off(self, orderly):
        if not self.powered:
            return
        if orderly:
            os.kill(int((self._cgroup / "supervisor/cgroup.procs").read_text()), signal.SIGTERM)
        else:
            # Not nspawn itself, which then ends only when the last of these has.
            (self._cgroup / "payload/cgroup.kill").write_text("1")
        self._process.wait(120)
