"""Everything that is observed of a node. docs/reference/facts.md describes each fact."""

from __future__ import annotations

from .._base.guard import FAILED, Reader, fill_in, guarded
from .._base.sysroot import Sysroot, Unknown
from .._gpu.inventory import read_nvidia
from .._gpu.records import Inventory
from .amd import read_rocm_hardware
from .amd_topology import read_cards
from .busy import read_workload
from .device_access import device_files, job_user, read_access
from .gpu_health import read_gpu_health
from .gpu_models import AMD, NVIDIA
from .host_health import read_host_health
from .nvidia import read_cuda_hardware
from .pci import scan_gpus
from .python_env import read_python
from .rdma import read_rdma
from .records import Amd, Facts, Hardware, Python, Toolkits
from .system import read_os, unknown_os
from .toolkits import read_toolkits

FACT_NAMES = (
    *("os", "platform", "gpus", "lost_gpus", "driver", "toolkit", "toolkits", "amd", "python", "rdma"),
    *("busy", "scheduler", "gpu_health", "host_health", "unknown"),
)
_OF_THE_DRIVERS = ("/proc/driver/", "/sys/class/kfd/", "/sys/devices/virtual/kfd/")


class _Software(Toolkits):
    """The facts that can differ between a node's environments."""

    amd: Amd | None  # its access is that of the Python's owner
    python: Python | None


def collect(
    *,
    sysroot: str | Sysroot = "/",
    python: str | None = None,
    cuda_home: str | None = None,
    rocm_home: str | None = None,
    timeout: float = 20,
) -> Facts:
    """Never raises. The timeout holds for each part, not for the whole."""
    root = Sysroot(sysroot) if isinstance(sysroot, str) else sysroot
    unknown: Unknown = {}
    nvml = read_nvidia(timeout, health=True) if root.live else None
    workload = read_workload(root, nvml, timeout, unknown)
    facts: Facts = {  # as they stay where their reader fails
        "os": unknown_os(),
        "platform": "none",
        "gpus": [],
        "lost_gpus": [],
        "driver": None,
        "toolkit": None,
        "toolkits": [],
        "amd": None,
        "python": None,
        "rdma": {"stack": None, "stack_version": None, "ports": []},
        "busy": workload["busy"],
        "scheduler": workload["scheduler"],
        "gpu_health": None,
        "host_health": None,
        "unknown": unknown,
    }

    def from_the_bus(why: Unknown) -> Hardware | dict[str, object]:
        """The driver's own files hang with it. The bus still tells which GPUs there are."""
        if not unknown.get("gpus", "").startswith(FAILED):
            return {}
        bus_only = Sysroot(sysroot if isinstance(sysroot, str) else "/", avoid=_OF_THE_DRIVERS)
        return _hardware(bus_only, nvml, bool(facts["os"]["container"]), why)

    readers = [
        Reader("os", lambda why: {"os": read_os(root, why)}, timeout),
        Reader("gpus", lambda why: _hardware(root, nvml, bool(facts["os"]["container"]), why), timeout),
        Reader("gpus", from_the_bus, timeout),
        *_software_readers(root, facts, python, {"cuda": cuda_home, "rocm": rocm_home}, timeout),
        Reader("rdma", lambda why: {"rdma": read_rdma(root, facts["gpus"], why)}, timeout),
        Reader("gpu_health", lambda why: {"gpu_health": read_gpu_health(root, facts, nvml, why)}, timeout),
        Reader("host_health", lambda why: {"host_health": read_host_health(root, facts, why)}, timeout),
    ]
    fill_in(facts, readers, unknown)
    return facts


def collect_beside(
    machine: Facts, *, python: str | None, cuda_home: str | None, rocm_home: str | None, timeout: float
) -> Facts:
    """The facts of a machine that has just been read, with another Python and toolkit."""
    own: _Software = {"toolkit": None, "toolkits": [], "amd": None, "python": None}
    unknown = {name: why for name, why in machine["unknown"].items() if name.partition(".")[0] not in own}
    facts: Facts = {**machine, **own, "unknown": unknown}
    homes = {"cuda": cuda_home, "rocm": rocm_home}
    fill_in(facts, _software_readers(Sysroot(), facts, python, homes, timeout), unknown)
    return facts


def _software_readers(
    root: Sysroot, facts: Facts, python: str | None, homes: dict[str, str | None], timeout: float
) -> list[Reader]:
    return [
        # Twice the time: one hung compiler must not hide the other toolkits.
        Reader("toolkit", lambda why: read_toolkits(root, facts["platform"], homes, timeout, why), 2 * timeout),
        Reader("python", lambda why: {"python": _python(root, python, timeout, why)}, timeout),
        Reader("amd", lambda why: {"amd": _amd(root, facts, why)}, timeout),
    ]


def is_rocm(timeout: float) -> bool:
    """Whether the fact platform is rocm. NVIDIA's driver is left alone unless there are AMD GPUs."""
    root = Sysroot()

    def read(why: Unknown) -> bool:
        amd = read_rocm_hardware(root, [gpu for gpu in scan_gpus(root) if gpu.vendor == AMD], False, why)
        return bool(amd) and _hardware(root, None, False, why)["platform"] == "rocm"

    return bool(guarded("platform", read, root.exists("/sys/module/amdgpu"), timeout, {}))


def _amd(root: Sysroot, facts: Facts, unknown: Unknown) -> Amd | None:
    if facts["platform"] != "rocm":
        return None
    cards = read_cards(root)
    if not root.live:
        unknown["amd.access"] = "users are not looked up under a sysroot"
        return {"cards": cards, "access": None}
    return {"cards": cards, "access": read_access(job_user(facts["python"]), device_files(cards))}


def _no_hardware() -> Hardware:
    return {"platform": "none", "gpus": [], "lost_gpus": [], "driver": None}


def _hardware(root: Sysroot, nvml: Inventory | None, container: bool, unknown: Unknown) -> Hardware:
    bus = scan_gpus(root)
    cuda_unknown: Unknown = {}
    rocm_unknown: Unknown = {}
    nvidia_bus = [gpu for gpu in bus if gpu.vendor == NVIDIA]
    cuda = read_cuda_hardware(root, nvidia_bus, nvml, container, cuda_unknown)
    rocm = read_rocm_hardware(root, [gpu for gpu in bus if gpu.vendor == AMD], container, rocm_unknown)
    # Beside AMD GPUs, an NVIDIA card with no driver is only the display adapter.
    if cuda and (not rocm or cuda["driver"] or any(gpu.data_centre for gpu in nvidia_bus)):
        unknown.update(cuda_unknown)
        return cuda
    unknown.update(rocm_unknown)
    return rocm or _no_hardware()


def _python(root: Sysroot, executable: str | None, timeout: float, unknown: Unknown) -> Python | None:
    if not executable:
        return None
    if not root.live:
        unknown["python"] = "no program is run under a sysroot"
        return None
    return read_python(executable, timeout, unknown)
