"""Prove peer access and IPC by moving bytes. This only measures; peer_findings.py judges."""

from __future__ import annotations

import itertools
import os
import time
from typing import Literal

from .._base.isolate import IsolationError
from .._facts.device_access import describe_denied
from .._gpu import compat
from .._gpu.cuda import Cuda
from .._gpu.hip import IPC_MODE, Hip
from .._gpu.records import RuntimeGpu
from .exercises import new_seed, outcome
from .known_gpus import KnownGpu, KnownGpus, amd_gpus, nvidia_gpus
from .records import (
    CompatLibraries,
    DriverStart,
    Link,
    Multicast,
    Outcome,
    Pair,
    PeerProbe,
    ProbedGpu,
    Requirement,
    Status,
)
from .worker import Worker

DRIVER_TOO_OLD = 35  # the CUDA runtime's cudaErrorInsufficientDriver
BUSY = "the node is busy"
HIP_VISIBILITY = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
_CHILD_FAULTS: dict[str, Status] = {"hung": "hung", "crashed": "crashed"}


def probe_peers(
    *,
    require: Requirement = "auto",
    move_data: bool = True,
    compat_dir: str | None = None,
    toolkit_version: str | None = None,
    timeout: float = 60,
    platform: Literal["cuda", "rocm"] = "cuda",
    rocm_home: str | None = None,
) -> PeerProbe:
    """The result that the peer_access module documents; never raises. Without move_data, no context is created."""
    deadline = time.monotonic() + timeout
    probe: _Probe
    if platform == "rocm":
        inventory = amd_gpus(timeout / 2)
        home = rocm_home or os.environ.get("ROCM_PATH") or "/opt/rocm"
        probe = _HipProbe(inventory, move_data, home, deadline, timeout / 4)
        visible = " ".join(f"{name}={os.environ[name]}" for name in HIP_VISIBILITY if name in os.environ) or None
    else:
        inventory = nvidia_gpus(timeout / 2)
        probe = _Probe(inventory.gpus, move_data, toolkit_version, deadline, timeout / 4)
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    try:
        probe.run(compat_dir)
    finally:
        probe.close()
    return {
        "platform": platform,
        "require": require,
        "move_data": move_data,
        "inventory_error": inventory.error,
        "unreachable": inventory.unreachable,
        "visible_devices": visible,
        "driver": probe.driver,
        "compat": probe.compat,
        "gpus": probe.gpus,
        "pairs": probe.pairs,
        "ipc": probe.ipc,
        "multicast": probe.multicast,
    }


def link_between(source: KnownGpu | None, target: KnownGpu | None) -> Link | None:
    if source is None or target is None:
        return None
    if source.xgmi is not None:
        return "xgmi" if target.number in source.xgmi else "pcie"
    ours, theirs = source.nvlinks, target.nvlinks
    if ours is None or theirs is None:
        return None
    if "switch" in ours and "switch" in theirs:
        return "nvswitch"
    return "nvlink" if target.pci in ours else "pcie"


class _Probe:
    WORK = "kernel"

    def __init__(
        self, known: list[KnownGpu], move_data: bool, toolkit: str | None, deadline: float, step_timeout: float
    ) -> None:
        self._known = {gpu.pci: gpu for gpu in known}
        self._move_data = move_data
        self._toolkit = toolkit
        self._deadline = deadline
        self._step_timeout = step_timeout
        self._exclusive = any(gpu.exclusive for gpu in known)
        self._main, self._partner = self._workers(None)
        self.driver = _not_started()
        self.compat: CompatLibraries | None = None
        self.gpus = [_entry(gpu) for gpu in known]
        self.pairs: list[Pair] = []
        self.multicast: Multicast | None = None
        self.ipc: Outcome = outcome("not_tested", f"no GPU ran the {self.WORK}" if move_data else BUSY)

    def run(self, compat_dir: str | None) -> None:
        if self.gpus and all(gpu["mig"] for gpu in self.gpus):
            self.ipc = outcome("not_tested", "MIG is on")
            return
        self.driver, shown = self._start()
        if self.driver["code"] == DRIVER_TOO_OLD:
            shown = self._start_with_compat(compat_dir)
        if self.driver["status"] != "ok":
            return
        usable = self._match(shown)
        self._ask(usable)
        team = {pci: gpu for pci, gpu in usable.items() if self._main.step("ask_multicast", pci)["status"] == "ok"}
        if self._move_data and usable:
            self._move(usable)
        if len(team) > 1:
            self.multicast = self._bind(team)

    def close(self) -> None:
        self._partner.kill()  # so that the two shut down side by side
        self._main.close()
        self._partner.close()

    def _workers(self, compat_dir: str | None) -> tuple[Worker, Worker]:
        visible = None
        if "CUDA_VISIBLE_DEVICES" not in os.environ and any(gpu.mig for gpu in self._known.values()):
            # A MIG instance would hide the whole GPUs from CUDA.
            visible = ",".join(gpu.uuid for gpu in self._known.values() if gpu.uuid and not gpu.mig)
        return self._two(Cuda(compat_dir, visible))

    def _two(self, runtime: Cuda | Hip) -> tuple[Worker, Worker]:
        return Worker(runtime, self._deadline, self._step_timeout), Worker(runtime, self._deadline, self._step_timeout)

    def _start(self) -> tuple[DriverStart, list[RuntimeGpu]]:
        """The state of the driver, and the GPUs that it shows."""
        driver = _not_started()
        try:
            loaded = self._main.load()
            driver["library"], driver["version"] = loaded["library"], loaded["version"]
            if "absent" in loaded:
                return {**driver, "detail": loaded["absent"]}, []
            if loaded["version"] and compat.too_old(loaded["version"], self._toolkit):
                detail = f"the toolkit is CUDA {self._toolkit}"
                return {**driver, "status": "failed", "detail": detail, "code": DRIVER_TOO_OLD}, []
            if self._move_data and not self._exclusive:
                self._partner.begin("load")
                self._partner.begin("initialize")
            started = self._main.initialize()
        except IsolationError as error:
            status = _CHILD_FAULTS.get(error.kind, "no_library" if driver["version"] is None else "failed")
            return {**driver, "status": status, "detail": error.reason}, []
        status = "failed" if started["code"] else "ok"
        return {**driver, "status": status, "detail": started["message"], "code": started["code"]}, started["gpus"]

    def _start_with_compat(self, folder: str | None) -> list[RuntimeGpu]:
        self.close()
        driver_cuda = self.driver["version"] or ""
        obstacle = compat.why_unusable(folder, driver_cuda, self._step_timeout)
        self.compat = {"folder": folder, "driver_version": driver_cuda, "used": not obstacle, "detail": obstacle}
        if obstacle:
            return []
        self._main, self._partner = self._workers(folder)
        self.driver, shown = self._start()
        return shown

    def _match(self, shown: list[RuntimeGpu]) -> dict[str, ProbedGpu]:
        """The GPUs to test, by address. They keep NVML's numbers, which nvidia-smi shows; CUDA has its own order."""
        if not self.gpus:
            by_bus = enumerate(sorted(shown, key=lambda gpu: gpu["pci"]))
            self.gpus = [_entry(KnownGpu(index, gpu["name"], gpu["pci"], None, None)) for index, gpu in by_bus]
        addresses = {gpu["pci"] for gpu in shown}
        for gpu in self.gpus:
            gpu["visible"] = gpu["pci"] in addresses
        return {gpu["pci"]: gpu for gpu in self.gpus if gpu["pci"] and gpu["visible"] and not gpu["mig"]}

    def _ask(self, usable: dict[str, ProbedGpu]) -> None:
        for source, target in itertools.permutations(usable, 2):
            claim = self._main.step("ask", source, target)
            self.pairs.append(
                {
                    "source": usable[source]["index"],
                    "target": usable[target]["index"],
                    "link": link_between(self._known.get(source), self._known.get(target)),
                    "can_access": claim.get("can_access"),
                    "gb_per_s": None,
                    "status": claim["status"],
                    "detail": BUSY if claim.get("can_access") and not self._move_data else claim["detail"],
                }
            )

    def _move(self, usable: dict[str, ProbedGpu]) -> None:
        first = next(iter(usable))
        if not self._exclusive:
            self._partner.begin("use", first)
        for pci, gpu in usable.items():
            result = self._main.step("write_own", pci)
            gpu["status"], gpu["detail"] = result["status"], result["detail"]
        working = {gpu["index"]: pci for pci, gpu in usable.items() if gpu["status"] == "ok"}
        if self._exclusive:
            self.ipc = outcome("not_tested", "the compute mode admits one process to a GPU")
        elif working:
            if first not in working.values():
                self._partner.close()  # it shares that GPU's fault
            self.ipc = self._share(next(iter(working.values())))
        self._partner.kill()
        for pair in self.pairs:
            if pair["can_access"] and pair["source"] in working and pair["target"] in working:
                result = self._main.step("write_peer", working[pair["source"]], working[pair["target"]])
                pair["status"], pair["detail"] = result["status"], result["detail"]
                pair["gb_per_s"] = result.get("gb_per_s")
            elif pair["can_access"]:
                pair["detail"] = f"one of the GPUs did not run the {self.WORK}"

    def _bind(self, team: dict[str, ProbedGpu]) -> Multicast:
        """It comes last, so that what a failure leaves behind ends with the process."""
        if not self._move_data:
            result = outcome("not_tested", BUSY)
        elif any(pair["status"] != "ok" or pair["link"] == "pcie" for pair in self.pairs):
            result = outcome("not_tested", "not every pair of GPUs is proven over NVLink")
        else:
            result = self._main.step("bind_multicast", list(team))
        return {
            "status": result["status"],
            "detail": result["detail"],
            "gpus": [gpu["index"] for gpu in team.values()],
            "call": result.get("call"),
            "code": result.get("code"),
        }

    def _share(self, gpu: str) -> Outcome:
        seed, reply_seed = new_seed(), new_seed()
        result = self._main.step("lend", gpu, seed)
        if result["status"] == "ok":
            result = self._partner.step("borrow", gpu, result["handle"], seed, reply_seed)
        if result["status"] == "ok":
            result = self._main.step("read_back", gpu, reply_seed)
        return result


class _HipProbe(_Probe):
    WORK = "copy"

    def __init__(self, inventory: KnownGpus, move_data: bool, home: str, deadline: float, step_timeout: float) -> None:
        self._home = home
        self._denied = inventory.denied
        super().__init__(inventory.gpus, move_data, None, deadline, step_timeout)

    def run(self, compat_dir: str | None) -> None:
        super().run(None)
        if self.driver["status"] != "ok":
            self.ipc = outcome("not_tested", "HIP did not start")
        if self.driver["status"] == "failed" and self._denied:
            self.driver["denied"] = describe_denied(self._denied)
        if self.ipc["status"] in ("failed", "dropped"):
            self.ipc["detail"] = f"{self.ipc['detail']}; {self._other_ipc_modes()}"

    def _workers(self, compat_dir: str | None) -> tuple[Worker, Worker]:
        return self._two(Hip(self._home))

    def _start_with_compat(self, folder: str | None) -> list[RuntimeGpu]:
        return []  # ROCm has no compat libraries

    def _other_ipc_modes(self) -> str:
        """ROCm has two ways to share memory, and a kernel may offer only one."""
        setting = os.environ.get(IPC_MODE)
        now = f"{IPC_MODE} is {'not set' if setting is None else repr(setting)}"
        gpu = next(gpu["pci"] for gpu in self.gpus if gpu["pci"] and gpu["status"] == "ok")
        for mode in sorted({"0", "1"} - {setting or ""}):
            self.close()
            self._main, self._partner = self._two(Hip(self._home, mode))
            if self._share(gpu)["status"] == "ok":
                return f"{now}, and it works with {IPC_MODE}={mode}"
        return f"{now}, and no other value helped"


def _not_started() -> DriverStart:
    return {"status": "not_tested", "detail": None, "code": None, "library": None, "version": None}


def _entry(gpu: KnownGpu) -> ProbedGpu:
    return {
        "index": gpu.number,
        "name": gpu.name,
        "pci": gpu.pci,
        "mig": gpu.mig,
        "visible": None,
        "status": "not_tested",
        "detail": None,
    }
