"""Which of a node's ports take part, and how. Whatever may reach a command line is validated here."""

from __future__ import annotations

import re
from collections import Counter

from .....module_utils._facts.pci import SWITCH
from .....module_utils._facts.rails import rails
from .....module_utils._facts.records import Facts, Port
from .....module_utils._kernel.observe import PEER_MODULES
from .....module_utils._observation.records import Observation
from .....module_utils._operations.prove.records import Survey
from ...._config.settings import Settings, check_ranges
from ...._model.validation import Malformed
from ..addresses import reachable
from ..leaving import LeftOut
from .records import GpuMemory, Member, Options, RailPort

PREFIX = "gpufabric_fabric_"
RANGES = {
    "seconds": (1, 600),
    "timeout": (1, 3600),
    "port": (1024, 65000),
    "link_fraction": (0, 1),
    "median_fraction": (0, 1),
}
_DATA_DIRECT = "--use_data_direct"
_NO_GPU = "no working GPU is near the port"
_FRONT_END = f"it seems to carry storage or management; name it in {PREFIX}devices to test it"


def options_of(settings: Settings) -> Options:
    given = {name.removeprefix(PREFIX): value for name, value in settings.items() if name.startswith(PREFIX)}
    check_ranges(PREFIX, RANGES, settings)
    return Options(
        pairs=given["pairs"],
        devices=given["devices"],
        memory=given["memory"],
        link_fraction=given["link_fraction"],
        median_fraction=given["median_fraction"],
        seconds=given["seconds"],
        timeout=given["timeout"],
        perftest=given["perftest"],
        address=given["address"],
        port=given["port"],
    )


def data_ports(facts: Facts, devices: list[str]) -> list[Port]:
    """In the order of the PCI bus, which like nodes share whatever their devices are called."""
    ports = [port for port in facts["rdma"]["ports"] if not port["management"]]
    if missing := set(devices) - {port["device"] for port in ports}:
        raise LeftOut(f"{PREFIX}devices names {', '.join(sorted(missing))}, which the node lacks", "fabric_not_run")
    if not ports:
        raise LeftOut("the node has no port")
    if facts["lost_gpus"]:
        raise LeftOut("a GPU is lost, so the node's rails cannot be matched")
    chosen = (port for port in ports if not devices or port["device"] in devices)
    return sorted(chosen, key=lambda port: (port["pci"] or "", port["device"], port["port"]))


def admit(observation: Observation, survey: Survey, options: Options) -> Member:
    """Raises LeftOut, or Malformed for a value that cannot go on a command line."""
    perftest = survey["perftest"]
    if "error" in perftest:
        raise LeftOut(str(perftest["error"]), "fabric_no_perftest")
    if survey["address"] is None:
        raise LeftOut(f"no IPv4 address of the node was found; set {PREFIX}address", "fabric_not_run")
    ports: dict[str, RailPort] = {}
    not_tested = []
    earlier: Counter[str] = Counter()
    listed = data_ports(observation["facts"], options["devices"])
    front_end = [] if options["devices"] else _front_end(listed, [gpu["index"] for gpu in observation["facts"]["gpus"]])
    for port in listed:
        device, number = (
            _word("a device's name", r"\w[\w.-]{0,63}", port["device"]),
            _number("a port's number", port["port"]),
        )
        # A port that is down keeps its place, so that the others keep theirs.
        nearest = "" if port["nearest_gpu"] is None else f"{_number('nearest_gpu', port['nearest_gpu']):03}"
        group = f"{port['link_layer'] == 'Ethernet':d}/{nearest}"
        earlier[group] += 1
        if why := _why_unusable(port) or (port in front_end and _FRONT_END):
            not_tested.append(f"RDMA traffic on {device}:{number}: {why}")
            continue
        software = device in survey["software_devices"]
        path = survey["paths"].get(device) or {"pcie_gbps": None, "data_direct_gpu": None}
        gpu: GpuMemory | str = "it is a software device"
        if not software:
            gpu = _gpu_memory(observation, port, path["data_direct_gpu"], perftest["flags"], options["memory"])
        ports[f"{group}/{earlier[group]:03}"] = {
            "name": f"{device}:{number}",
            "device": device,
            "port": number,
            "gid_index": _number("gid_index", port["gid_index"]) if port["link_layer"] == "Ethernet" else None,
            "rate": None if software or not port["rate_gbps"] else _number("rate_gbps", int(port["rate_gbps"])),
            "pcie_gbps": path["pcie_gbps"] and _number("pcie_gbps", path["pcie_gbps"]),
            "software": software,
            "gpu": None if isinstance(gpu, str) else gpu,
            "why_host": gpu if isinstance(gpu, str) else "its partner used host memory",
        }
    return {
        "address": reachable(survey["address"]),
        "program": perftest["program"],
        "version": perftest["version"][:40],
        "tcp_port": options["port"],
        "ports": ports,
        "not_tested": not_tested,
    }


def _why_unusable(port: Port) -> str | None:
    if not port["active"]:
        return "the port is not active"
    if port["link_layer"] not in ("InfiniBand", "Ethernet"):
        return "only InfiniBand and RoCE are supported"
    if port["link_layer"] == "Ethernet" and port["gid_index"] is None:
        return "the port has no routable RoCE v2 GID"
    return None


def _front_end(ports: list[Port], gpus: list[int]) -> list[Port]:
    """Storage and management ports, which may not reach their like on other nodes. A slow rail is not among them."""
    fast = rails(ports)
    switched = [port for port in fast if SWITCH in (port["gpu_distances"] or ())]
    if gpus and {port["nearest_gpu"] for port in switched} == set(gpus):
        fast = switched
    layers, unserved = {port["link_layer"] for port in fast}, set(gpus) - {port["nearest_gpu"] for port in fast}
    others = [port for port in ports if port not in fast] if fast and gpus else []
    return [port for port in others if port["link_layer"] not in layers or port["nearest_gpu"] not in unserved]


def _gpu_memory(
    observation: Observation, port: Port, direct_gpu: str | None, flags: list[str], memory: str
) -> GpuMemory | str:
    """perftest's arguments and environment for the port's GPU, or why there are none."""
    facts = observation["facts"]
    flag = f"--use_{facts['platform']}"
    kernel = tuple(map(int, re.findall(r"\d{1,9}", facts["os"]["kernel"] or "")[:2]))
    has_dmabuf = f"{flag}_dmabuf" in flags and kernel >= (5, 12)
    if memory == "host":
        return f"{PREFIX}memory is host"
    if not facts["driver"] or facts["driver"]["error"]:
        return _NO_GPU
    cuda_dmabuf = has_dmabuf and facts["driver"]["flavor"] == "open"
    direct = [gpu for gpu in facts["gpus"] if direct_gpu and gpu["pci"] == direct_gpu]
    direct = direct if cuda_dmabuf and _DATA_DIRECT in flags else []
    gpu = next(iter(direct or [gpu for gpu in facts["gpus"] if gpu["index"] == port["nearest_gpu"]]), None)
    if gpu is None:
        return _NO_GPU
    if flag not in flags:
        return f"this build of perftest lacks {flag}"
    through_cpu = not direct and SWITCH not in (port["gpu_distances"] or ())
    # As NCCL does: of all CPUs, only Grace is trusted to pass a GPU's traffic on at full speed.
    if through_cpu and facts["os"]["machine"] != "aarch64" and memory != "gpu":
        return f"the port shares no PCIe switch with a GPU; {PREFIX}memory=gpu uses the nearest all the same"
    if flag == "--use_rocm":
        if not facts["amd"]:
            return "it is not known whether the GPUs are partitioned"
        if any(card["partitions"] != 1 for card in facts["amd"]["cards"]):
            return "the GPUs are partitioned"
        argv = [f"{flag}={_number('index', gpu['index'])}", *["--use_rocm_dmabuf"] * has_dmabuf]
        return {"argv": argv, "env": {}, "through_cpu": through_cpu}
    if gpu["mig"] or not gpu["uuid"]:
        return "the GPU is in MIG mode, or has no UUID"
    if not direct and set(PEER_MODULES) & set(observation["kernel"]["loaded"]):
        argv = ["--use_cuda=0"]
    elif cuda_dmabuf:
        argv = ["--use_cuda=0", "--use_cuda_dmabuf", *[_DATA_DIRECT] * len(direct)]  # perftest insists on this order
    else:
        return "no peer memory module is loaded, and DMA-BUF cannot be used"
    # CUDA's own numbering is not NVML's.
    env = {"CUDA_VISIBLE_DEVICES": _word("a GPU's UUID", r"GPU-[\w-]{1,64}", gpu["uuid"])}
    return {"argv": argv, "env": env, "through_cpu": through_cpu}


def _word(what: str, pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise Malformed(f"is {text!a:.60}, which cannot go on a command line", what)
    return text


def _number(what: str, value: int | None) -> int:
    if not isinstance(value, int) or not 0 <= value < 1 << 16:
        raise Malformed(f"is {value!a:.60}, and should be from 0 to 65535", what)
    return value
