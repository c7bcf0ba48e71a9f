"""A node as tests see it: a machine that answers SSH. A subclass says how it is powered."""

import shlex
import subprocess
import time
from abc import ABC, abstractmethod

from support.lab.cache import LabError

BOOT_SECONDS = 300
SHARED_CONNECTION = ("-oControlMaster=auto", "-oControlPersist=yes", "-oControlPath=/run/ssh-%C")


class Node(ABC):
    def __init__(self, sandbox, name, address):
        self.name = name
        self.address = address
        self._sandbox = sandbox
        self._booting = False

    def run(self, *argv, user="root", check=True, input="", timeout=600):
        """Run a program on the node. Each argument arrives as it is. Output is bytes if `input` is."""
        self.wait()
        done = self._ssh(user, argv, input, timeout)
        if check and done.returncode:
            raise LabError(f"{self.name}: {argv} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def read(self, path):
        return self.run("cat", "--", path, input=b"").stdout.decode()

    def write(self, path, content, *, mode=0o644, user="root"):
        """Write text or bytes, making the folders above."""
        script = 'mkdir -p "$(dirname "$1")" && cat >"$1" && chmod "$2" "$1"'
        self.run("sh", "-c", script, "sh", path, f"{mode:o}", user=user, input=content)

    def exists(self, path):
        # An answer in words, so that a node that is down does not pass for a missing file.
        return self.run("sh", "-c", 'if [ -e "$1" ]; then echo yes; fi', "sh", path).stdout == "yes\n"

    def fingerprint(self, *folders):
        """Every file's name, size and time under the folders, to show that a run changed nothing."""
        listing = self.run("find", *folders, "-xdev", "!", "-type", "d", "-printf", "%p %s %T@\n", check=False)
        return {line for line in listing.stdout.splitlines() if "sitecustomize" not in line and ".sudo_as_" not in line}

    def start(self):
        """Boot in the background, with the disk as it was left."""
        if not self.powered:
            self._power_on()
            self._booting = True

    def stop(self):
        """Shut down in good order."""
        self.wait()
        self._power_off(orderly=True)

    def kill(self):
        """Pull the plug."""
        self.wait()
        self._power_off(orderly=False)

    def wait(self):
        """Return when a boot in progress has ended."""
        deadline = time.monotonic() + BOOT_SECONDS
        while self._booting:
            state = self._ssh("root", ["systemctl", "is-system-running", "--wait"], "", BOOT_SECONDS)
            if state.stdout.strip() in ("running", "degraded"):
                self._booting = False
            elif not self.powered or time.monotonic() > deadline:
                raise LabError(f"{self.name} did not boot: {state.stdout}{state.stderr}\n{self.console()[-3000:]}")
            else:
                time.sleep(0.1)

    def _ssh(self, user, argv, input, timeout):
        ssh = self._sandbox.command("ssh", *SHARED_CONNECTION, f"{user}@{self.name}", shlex.join(map(str, argv)))
        text = isinstance(input, str)
        return subprocess.run(ssh, input=input, capture_output=True, text=text, timeout=timeout, check=False)

    @property
    @abstractmethod
    def powered(self):
        """Whether the node is on."""

    @abstractmethod
    def console(self):
        """What the node has printed since it was switched on."""

    @abstractmethod
    def modules(self):
        """The short names of all Ansible modules that have run on the node, in order."""

    @abstractmethod
    def builds(self):
        """The names of the stand-in projects whose compile has started on the node, in order."""

    @abstractmethod
    def set_machine(self, machine):
        """Change the simulated hardware, at once."""

    @abstractmethod
    def add_host(self, name, address):
        """Make a name resolve on the node."""

    @abstractmethod
    def _power_on(self): ...

    @abstractmethod
    def _power_off(self, orderly): ...
