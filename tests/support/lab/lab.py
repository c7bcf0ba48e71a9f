"""Throwaway nodes on a closed network. See docs/reference/lab.md."""

import json
import re
import shlex
import tempfile
from pathlib import Path

from support.lab.cache import LabError, call
from support.lab.container import Container
from support.lab.images import SUDO_PASSWORD
from support.lab.machines import H100_PAIR
from support.lab.play import ROOT, Play
from support.lab.projects import STANDINS, Project
from support.lab.repositories import apt_repository, package_index
from support.lab.sandbox import SERVER, SUBNET, Sandbox
from support.lab.vm import VirtualMachine

FIRST_NODE, LAST_NODE = 11, 254
SSH_CONFIG = """\
IdentityFile "{folder}/key"
UserKnownHostsFile "{folder}/known_hosts"
StrictHostKeyChecking yes
PasswordAuthentication no
KexAlgorithms curve25519-sha256
ConnectTimeout 10
"""


class Lab:
    index_url = f"http://{SERVER}/simple"
    files_url = f"http://{SERVER}/files"

    def __enter__(self):
        self.nodes = {}
        self._sandbox = Sandbox()
        self.folder = self._sandbox.folder
        self.files = self.folder / "www/files"
        try:
            self._prepare_folder()
            self._sandbox.start()
        except BaseException:
            self._sandbox.close()
            raise
        return self

    def __exit__(self, *exception):
        self._sandbox.close()

    def _prepare_folder(self):
        self.files.mkdir(parents=True)
        (self.folder / "keys").mkdir()
        (self.folder / "www/simple").symlink_to(package_index())
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost\n{SERVER} controller\n")
        (self.folder / "ssh_config").write_text(SSH_CONFIG.format(folder=self.folder))
        (self.folder / "ssh_config").chmod(0o644)
        (self.folder / "sudo_password").write_text(SUDO_PASSWORD)
        _make_key(self.folder / "key")

    def add(self, name, machine=H100_PAIR, release="12", toolkit=True, torch=False, shared=None, vm=False):
        """Make a node. It boots in the background, and its first use waits."""
        if name in self.nodes or not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9.-]*", name):
            raise LabError(f"{name!r} is taken, or is not a host name")
        if FIRST_NODE + len(self.nodes) > LAST_NODE:
            raise LabError("the lab's network is full")
        address = f"{SUBNET}.{FIRST_NODE + len(self.nodes)}"
        repository = self.folder / f"www/debian{release}"
        if not repository.exists():
            repository.symlink_to(apt_repository(release))
        _append(self.folder / "known_hosts", f"{name},{address} {_make_key(self.folder / 'keys' / name)}")
        _append(self.folder / "hosts", f"{address} {name}\n")
        for other in self.nodes.values():
            other.add_host(name, address)
        node = self.nodes[name] = (VirtualMachine if vm else Container)(
            self._sandbox, name, address, release=release, toolkit=toolkit, torch=torch, shared=shared or {}
        )
        node.set_machine(machine)
        node.start()
        return node

    def shared_folder(self, name, network=False, seed=None):
        """A folder for add(shared=...) that everyone can write to. It starts as a copy of the folder `seed`."""
        folder = self.folder / "shared" / name
        if folder.exists():
            return folder
        folder.mkdir(parents=True)
        if seed:
            call("cp", "--archive", f"{seed}/.", folder)
        folder.chmod(0o1777)
        if network:
            # A pass-through on top of the folder, which only takes the name of a network file system.
            options = "subtype=sshfs,nonempty,attr_timeout=0,entry_timeout=0"
            self._sandbox.call("bindfs", "-o", options, folder, folder)
        return folder

    def project(self, name, generation=None, standins=STANDINS):
        """A new git repository of a stand-in, on the lab's HTTP server."""
        folder = Path(tempfile.mkdtemp(dir=self.files, prefix=f"{name}-"))
        return Project(name, folder, f"{self.files_url}/{folder.name}", generation, standins)

    def hostfile(self, nodes=None):
        """A new plain hostfile of these nodes or names; by default, of all."""
        names = [getattr(node, "name", node) for node in (self.nodes if nodes is None else nodes)]
        path = Path(tempfile.mkdtemp(dir=self.folder, prefix="inventory-"), "hostfile")
        path.write_text("".join(f"{name}\n" for name in names))
        return path

    def start_play(
        self,
        playbook,
        *cli_args,
        nodes=None,
        inventory=None,
        settings=None,
        user="ops",
        cwd=ROOT,
        env=None,
        stream=False,
        terminal=False,
    ):
        """Start ansible-playbook. The handle has wait(), kill() and output."""
        folder = Path(tempfile.mkdtemp(dir=self.folder, prefix="play-"))
        settings = {"gpufabric_report_dir": folder / "report", **(settings or {})}
        (folder / "settings.json").write_text(json.dumps(settings, default=str))
        argv = [
            *("ansible-playbook", f"--extra-vars=@{folder}/settings.json", playbook),
            *("--inventory", inventory or self.hostfile(nodes), "--user", user),
            *("--become-password-file", self.folder / "sudo_password", *cli_args),
        ]
        on_terminal = ["script", "--quiet", "--return", "--command", shlex.join(map(str, argv)), "/dev/null"]
        return self.start(
            *(on_terminal if terminal else argv),
            report_dir=settings["gpufabric_report_dir"],
            cwd=cwd,
            env={"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), **(env or {})},
            stream=stream,
        )

    def start(self, *argv, cwd, report_dir="reports", env=None, stream=False):
        """Start any program where it can reach the nodes, with an empty home and no Ansible configuration."""
        for node in self.nodes.values():
            node.wait()
        nodes = self.nodes.values()
        return Play(self._sandbox, nodes, argv, report_dir=report_dir, cwd=cwd, env=env or {}, stream=stream)

    def play(self, *arguments, **options):
        """Run ansible-playbook to its end; takes what start_play takes."""
        return self.start_play(*arguments, **options).wait()


def _make_key(path):
    call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path)
    return Path(f"{path}.pub").read_text()


def _append(path, text):
    with open(path, "a") as file:
        file.write(text)
