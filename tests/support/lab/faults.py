"""A node to strike, the means to do so at an exact point, and what must hold afterwards. See docs/contributing.md."""

import contextlib
import hashlib
import json
import os
import random
import re
import shutil
import tempfile
from pathlib import Path

from support.lab.cache import call
from support.lab.sandbox import DATA

SEED = os.environ.get("GPUFABRIC_FAULT_SEED") or "1"
PREFIX = "/opt/gpufabric"
HOLD = "/run/lab-hold"
PAYLOAD = 2 << 20
FIRST_PORT = 2300
# A program that dpkg runs in each phase, and how many of its calls an install of rdma is sure to make.
DPKG_PHASES = {"unpack": ("dpkg-deb", 12), "configure": ("update-rc.d", 2), "trigger": ("ldconfig", 1)}
HOLD_VENV = f"""
import os, time
if "/.stage/" in sys.executable and os.path.exists("{HOLD}/venv"):
    os.rename("{HOLD}/venv", "{HOLD}/held")
    while os.path.exists("{HOLD}/held"):
        time.sleep(0.1)
"""
ASK_NVSHMEM = """
import ctypes, os
parts = [ctypes.c_int() for index in range(3)]
ctypes.CDLL("libnvshmem_host.so.3").nvshmemx_vendor_get_version_info(*map(ctypes.byref, parts))
print(parts[2].value, os.environ["GENERATION"], os.environ["SSH_CONNECTION"].split()[-1])
"""


def dice(test):
    """Each test has its own sequence, so it repeats whichever others run."""
    print(f"GPUFABRIC_FAULT_SEED={SEED}")
    return random.Random(f"{SEED} {test}")


class Victim:
    """One node. Each generation of its settings has another NVSHMEM, job environment and mesh port."""

    def __init__(self, lab, components, name="gpu01"):
        self.lab, self.node, self.components = lab, lab.add(name), components
        self.generation, self.converged = 0, None
        self._release = None
        self.upgrade()

    def upgrade(self, through_controller=False):
        """Change the settings. From the controller, NVSHMEM becomes an artifact; otherwise it is a download."""
        self.generation += 1
        self.archive = _small_nvshmem(self.lab.files, self.generation)
        url = f"{self.lab.files_url}/{self.archive.name}"
        self.settings = {
            "gpufabric_components": self.components,
            "nvshmem_version": f"3.4.{self.generation}",
            "nvshmem_checksum": hashlib.sha256(self.archive.read_bytes()).hexdigest(),
            **({"nvshmem_src": self.archive} if through_controller else {"nvshmem_url": url}),
            "job_env_variables": {"GENERATION": self.generation},
            "ssh_mesh_port": FIRST_PORT + self.generation,
        }

    def start(self, hold_after=None, but=(), env=None, **more):
        """hold_after is a pattern; the controller waits after the first such task that is not in `but`."""
        env = dict(env or {})
        if hold_after is not None:
            self._release = Path(tempfile.mkdtemp(dir=self.lab.folder), "release")
            env["LAB_HOLD"] = json.dumps({"after": hold_after, "but": list(but), "release": str(self._release)})
            env["ANSIBLE_CALLBACK_PLUGINS"] = str(Path(__file__).with_name("callbacks"))
        return self.lab.start_play("site.yml", nodes=[self.node], settings={**self.settings, **more}, env=env)

    def held_task(self, play):
        """The task that the controller waits after, or None if the run went to its end."""
        play.until(lambda: "HELD AFTER" in play.output or "PLAY RECAP" in play.output)
        held = re.search(r"^HELD AFTER (.*)\.$", play.output, re.MULTILINE)
        return held and held[1]

    def release_controller(self):
        self._release.touch()

    def arm(self, program, number=1):
        """Make the node wait in that call of a program under dpkg, in a staged "venv", or in a staged "nvshmem"."""
        self.node.run("install", "-d", "-m777", HOLD)
        if program == "venv":
            self.node.run("tee", "--append", "/etc/python3.11/sitecustomize.py", input=HOLD_VENV)
        elif program != "nvshmem":
            self.node.write(f"/usr/local/lab-hold/{program}", (DATA / "hold.sh").read_text(), mode=0o755)
            path = "/usr/local/lab-hold:/usr/sbin:/usr/bin:/sbin:/bin"
            self.node.write("/etc/apt/apt.conf.d/99hold", f'DPkg::Path "{path}";\n')
        self.node.write(f"{HOLD}/{program}", str(number))

    def start_until_held(self, program, number=1, **options):
        self.arm(program, number)
        play = self.start(**options)
        play.until(self.is_held)
        return play

    def is_held(self):
        return self.node.exists(f"{HOLD}/held")

    def release_node(self):
        self.node.run("rm", f"{HOLD}/held")

    def held_processes(self):
        """(id, name) of the process that waits under dpkg, and of those above it."""
        return [tuple(line.split(maxsplit=1)) for line in self.node.read(f"{HOLD}/processes").splitlines()]

    def kill_dpkg(self):
        pids, names = zip(*self.held_processes(), strict=True)
        self.node.run("kill", "-KILL", *reversed(pids[: names.index("dpkg") + 1]))
        self.release_node()

    def dpkg_damage(self):
        return self.node.run("sh", "-c", "dpkg --audit; ls /var/lib/dpkg/updates").stdout

    @contextlib.contextmanager
    def full_disk(self, folder, free):
        """The folder is a small tmpfs in the node, with its content and that many bytes free."""
        enter = 'cp -a "$1" /var/tmp/kept; mount -t tmpfs -o size=64m,mode=755 tmpfs "$1"; cp -a /var/tmp/kept/. "$1"'
        fill = 'fallocate -l $(($(df -B1 --output=avail "$1" | tail -1) - $2)) "$1/filler"; rm -r /var/tmp/kept'
        self.node.run("sh", "-ec", f"{enter}; {fill}", "sh", folder, free)
        try:
            yield
        finally:
            leave = 'rm "$1/filler"; cp -a "$1" /var/tmp/kept; umount "$1"; rm -r "$1"; mv /var/tmp/kept "$1"'
            self.node.run("sh", "-ec", leave, "sh", folder)

    def in_use(self):
        """The generations of NVSHMEM, the job environment and the port that a job over the mesh gets."""
        ssh = ("ssh", "-oBatchMode=yes", self.node.name, "python3")
        nvshmem, environment, port = map(int, self.node.run(*ssh, user="ops", input=ASK_NVSHMEM).stdout.split())
        return {nvshmem, environment, port - FIRST_PORT}

    def assert_unharmed(self):
        """A new login works, and so does all that the last finished run set up, in its version or a later one."""
        self.node.wait()
        login = ("ssh", "-oControlPath=none", f"ops@{self.node.name}", "true")
        self.lab.start(*login, cwd=self.lab.folder).wait().succeeded()
        if self.converged and "ssh_mesh" in self.components:
            assert self.in_use() <= set(range(self.converged, self.generation + 1))

    def assert_converged(self, run):
        assert run.succeeded().status(self.node) == "ready", run.output
        assert set(run.states(self.node).values()) <= {"applied", "current"}
        if "ssh_mesh" in self.components:
            assert self.in_use() == {self.generation}
        if "rdma" in self.components:
            self.node.run("test", "-x", "/usr/bin/ibv_devinfo")
        assert self.dpkg_damage() == ""
        leftovers = r".*/(\.stage|\.replaced|\.scratch-.*|work-.*|keys\.next|transaction\.json)"
        assert self.node.run("find", PREFIX, "-regextype", "egrep", "-regex", leftovers).stdout == ""
        self.converged = self.generation

    def assert_recovers(self):
        self.assert_unharmed()
        run = self.start().wait()
        self.assert_converged(run)
        return run

    def kill_controller_after_each_task(self):
        """Each run goes on from what the last one left, and is killed one task later. Returns the tasks."""
        struck = []
        while task := self.held_task(play := self.start(hold_after="", but=struck)):
            assert play.kill().rc == -9
            print(f"killed after: {task}")
            struck.append(task)
            self.assert_unharmed()
        self.assert_converged(play.wait())
        return struck


def _small_nvshmem(folder, patch):
    """An archive with the layout of NVIDIA's, of a stand-in that only tells its version."""
    with tempfile.TemporaryDirectory() as work:
        top = Path(work, "nvshmem")
        parts = {"MAJOR": 3, "MINOR": 4, "PATCH": patch}
        version = "".join(f"#define NVSHMEM_VENDOR_{part}_VERSION {number}\n" for part, number in parts.items())
        files = {
            "include/nvshmem.h": b"",
            "include/nvshmem_version.h": version.encode(),
            "include/nvshmem_build_options.h": b"#define NVSHMEM_IBGDA_SUPPORT\n",
            "lib/nvshmem_transport_ibgda.so.3": b"",
            "lib/libnvshmem_device.a": bytes(PAYLOAD),
        }
        for name, content in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(content)
        library = top / "lib/libnvshmem_host.so.3"
        call("gcc", "-shared", "-fPIC", f"-DPATCH={patch}", "-o", library, DATA / "small_nvshmem.c")
        return Path(shutil.make_archive(folder / f"nvshmem-{patch}", "tar", work, "nvshmem"))
