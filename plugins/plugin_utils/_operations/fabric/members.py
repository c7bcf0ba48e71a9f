"""Which of a node's ports take part, and how. Whatever may reach a command line is validated here."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ....module_utils._facts.pci import SWITCH
from ....module_utils._facts.rails import rails
from ....module_utils._kernel.observe import PEER_MODULES
from ....module_utils._operations.catalogue import CATALOGUE
from ..._config.settings import SettingError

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


class LeftOut(Exception):
    """The node cannot take part. The text says why; a finding goes with it if something is amiss."""

    def __init__(self, why: str, finding_id: str | None = None) -> None:
        super().__init__(why)
        self.findings = [CATALOGUE[finding_id].finding(why)._asdict()] if finding_id else []


def options_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    options = {name.removeprefix(PREFIX): value for name, value in settings.items() if name.startswith(PREFIX)}
    for name, (low, high) in RANGES.items():
        if not low <= options[name] <= high:
            raise SettingError(f"{PREFIX}{name} must be from {low} to {high}, not {options[name]}")
    return options


def data_ports(facts: Mapping[str, Any], devices: list[str]) -> list[dict[str, Any]]:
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


def admit(seen: Mapping[str, Any], survey: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The node as the test knows it. Its ports are listed under their place, which is what makes a rail."""
    perftest = survey["perftest"]
    if "error" in perftest:
        raise LeftOut(str(perftest["error"]), "fabric_no_perftest")
    if survey["address"] is None:
        raise LeftOut(f"no IPv4 address of the node was found; set {PREFIX}address", "fabric_not_run")
    ports, not_tested = {}, []
    earlier: Counter[str] = Counter()
    listed = data_ports(seen["facts"], options["devices"])
    front_end = [] if options["devices"] else _front_end(listed, [gpu["index"] for gpu in seen["facts"]["gpus"]])
    for port in listed:
        device, number = _matching(r"\w[\w.-]{0,63}", port["device"]), _number(port["port"])
        # A port that is down keeps its place, so that the others keep theirs.
        nearest = "" if port["nearest_gpu"] is None else f"{_number(port['nearest_gpu']):03}"
        group = f"{port['link_layer'] == 'Ethernet':d}/{nearest}"
        earlier[group] += 1
        if why := _why_unusable(port) or (port in front_end and _FRONT_END):
            not_tested.append(f"RDMA traffic on {device}:{number}: {why}")
            continue
        software = device in survey["software_devices"]
        path = survey["paths"].get(device, {})
        gpu: dict[str, Any] | str = "it is a software device"
        if not software:
            gpu = _gpu_memory(seen, port, path.get("data_direct_gpu"), perftest["flags"], options["memory"])
        ports[f"{group}/{earlier[group]:03}"] = {
            "name": f"{device}:{number}",
            "device": device,
            "port": number,
            "gid_index": _number(port["gid_index"]) if port["link_layer"] == "Ethernet" else None,
            "rate": None if software or not port["rate_gbps"] else _number(int(port["rate_gbps"])),
            "pcie_gbps": path.get("pcie_gbps") and _number(path["pcie_gbps"]),
            "software": software,
            "gpu": None if isinstance(gpu, str) else gpu,
            "why_host": gpu if isinstance(gpu, str) else "its partner used host memory",
        }
    return {
        "address": _address(survey["address"]),
        "program": _matching(r"/[^\x00-\x1f]{1,500}", perftest["program"]),
        "version": str(perftest["version"])[:40],
        "tcp_port": options["port"],
        "ports": ports,
        "not_tested": not_tested,
    }


def _why_unusable(port: Mapping[str, Any]) -> str | None:
    if not port["active"]:
        return "the port is not active"
    if port["link_layer"] not in ("InfiniBand", "Ethernet"):
        return "only InfiniBand and RoCE are supported"
    if port["link_layer"] == "Ethernet" and port["gid_index"] is None:
        return "the port has no routable RoCE v2 GID"
    return None


def _front_end(ports: list[dict[str, Any]], gpus: list[int]) -> list[dict[str, Any]]:
    """Storage and management ports, which may not reach their like on other nodes. A slow rail is not among them."""
    fast = rails(ports)
    switched = [port for port in fast if SWITCH in (port["gpu_distances"] or ())]
    if gpus and {port["nearest_gpu"] for port in switched} == set(gpus):
        fast = switched
    layers, unserved = {port["link_layer"] for port in fast}, set(gpus) - {port["nearest_gpu"] for port in fast}
    others = [port for port in ports if port not in fast] if fast and gpus else []
    return [port for port in others if port["link_layer"] not in layers or port["nearest_gpu"] not in unserved]


def _gpu_memory(
    seen: Mapping[str, Any], port: Mapping[str, Any], direct_gpu: str | None, flags: list[str], memory: str
) -> dict[str, Any] | str:
    """perftest's arguments and environment for the port's GPU, or why there are none."""
    facts = seen["facts"]
    flag = f"--use_{facts['platform']}"
    kernel = tuple(map(int, re.findall(r"\d+", facts["os"]["kernel"])[:2]))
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
        if any(card["partitions"] != 1 for card in facts["amd"]["cards"]):
            return "the GPUs are partitioned"
        argv = [f"{flag}={_number(gpu['index'])}", *["--use_rocm_dmabuf"] * has_dmabuf]
        return {"argv": argv, "env": {}, "through_cpu": through_cpu}
    if gpu["mig"] or not gpu["uuid"]:
        return "the GPU is in MIG mode, or has no UUID"
    if not direct and set(PEER_MODULES) & set(seen["kernel"]["loaded"]):
        argv = ["--use_cuda=0"]
    elif cuda_dmabuf:
        argv = ["--use_cuda=0", "--use_cuda_dmabuf", *[_DATA_DIRECT] * len(direct)]  # perftest insists on this order
    else:
        return "no peer memory module is loaded, and DMA-BUF cannot be used"
    # CUDA's own numbering is not NVML's.
    env = {"CUDA_VISIBLE_DEVICES": _matching(r"GPU-[\w-]{1,64}", gpu["uuid"])}
    return {"argv": argv, "env": env, "through_cpu": through_cpu}


def _matching(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(f"{text!r} cannot be used")
    return text


def _number(value: Any) -> int:
    if not isinstance(value, int) or not 0 <= value < 1 << 16:
        raise ValueError(f"{value!r} is not a small number")
    return int(value)


def _address(text: str) -> str:
    address = ipaddress.IPv4Address(_matching(r"[\d.]+", text))
    if any(
        getattr(address, f"is_{kind}") for kind in ("loopback", "link_local", "multicast", "unspecified", "reserved")
    ):
        raise ValueError(f"other nodes cannot reach {address}")
    return str(address)
