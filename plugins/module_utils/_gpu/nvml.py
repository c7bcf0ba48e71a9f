"""NVML by ctypes. Use it only in a child process (see isolate.py)."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_longlong, c_ubyte, c_uint, c_ulonglong, c_void_p
from typing import TYPE_CHECKING, Any, Iterator
from uuid import UUID

if TYPE_CHECKING:  # a copy of this file runs at boot, without the records
    from .records import FabricRegistration, FabricState, NvlinkHealth, Recovery, RowRemap

NVML_ERROR_INVALID_ARGUMENT = 2
NVML_ERROR_NOT_SUPPORTED = 3
NVML_ERROR_NO_PERMISSION = 4
NVML_ERROR_INSUFFICIENT_SIZE = 7
NVML_ERROR_DRIVER_NOT_LOADED = 9
NVML_ERROR_LIBRARY_NOT_FOUND = 12
NVML_ERROR_FUNCTION_NOT_FOUND = 13
NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18
NVML_ERROR_DEPRECATED = 26
NVML_CLOCK_GRAPHICS = 0
NVML_CLOCK_MEM = 2
NVML_COMPUTEMODE_EXCLUSIVE_PROCESS = 3
NVML_DEVICE_MIG_ENABLE = 1
NVML_FEATURE_ENABLED = 1
NVML_FI_DEV_GET_GPU_RECOVERY_ACTION = 230
NVML_GPU_FABRIC_STATE_NOT_STARTED = 1
NVML_GPU_FABRIC_STATE_IN_PROGRESS = 2
NVML_GPU_FABRIC_STATE_COMPLETED = 3
NVML_GPU_RECOVERY_ACTION_NONE = 0
NVML_GPU_RECOVERY_ACTION_GPU_RESET = 1
NVML_GPU_RECOVERY_ACTION_NODE_REBOOT = 2
NVML_GPU_RECOVERY_ACTION_DRAIN_P2P = 3
NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET = 4
NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1
NVML_VOLATILE_ECC = 0
NVML_NVLINK_DEVICE_TYPE_SWITCH = 2
NVML_NVLINK_MAX_LINKS = 36  # as in CUDA 13.5
NVML_DEVICE_NAME_V2_BUFFER_SIZE = 96  # also enough for a UUID, a serial number and the driver's version


class PciInfo(ctypes.Structure):
    c_name = "nvmlPciInfo_t"
    _fields_ = (
        ("busIdLegacy", c_char * 16),
        ("domain", c_uint),
        ("bus", c_uint),
        ("device", c_uint),
        ("pciDeviceId", c_uint),
        ("pciSubSystemId", c_uint),
        ("busId", c_char * 32),
    )

    @property
    def address(self) -> str:
        return f"{self.domain:04x}:{self.bus:02x}:{self.device:02x}.0"


class ProcessInfo(ctypes.Structure):
    c_name = "nvmlProcessInfo_t"
    _fields_ = (
        ("pid", c_uint),
        ("usedGpuMemory", c_ulonglong),
        ("gpuInstanceId", c_uint),
        ("computeInstanceId", c_uint),
    )


class FabricInfo(ctypes.Structure):
    c_name = "nvmlGpuFabricInfoV_t"
    _fields_ = (
        ("version", c_uint),
        ("clusterUuid", c_ubyte * 16),
        ("status", c_int),
        ("cliqueId", c_uint),
        ("state", c_ubyte),
        ("healthMask", c_uint),
        ("healthSummary", c_ubyte),
    )


class FieldValue(ctypes.Structure):
    c_name = "nvmlFieldValue_t"
    _fields_ = (
        ("fieldId", c_uint),
        ("scopeId", c_uint),
        ("timestamp", c_longlong),
        ("latencyUsec", c_longlong),
        ("valueType", c_uint),
        ("nvmlReturn", c_uint),
        ("value", c_uint * 2),  # a union, of which an unsigned int is the start
    )


_RECOVERIES: dict[int, Recovery] = {
    NVML_GPU_RECOVERY_ACTION_NONE: "none",
    NVML_GPU_RECOVERY_ACTION_GPU_RESET: "reset",
    NVML_GPU_RECOVERY_ACTION_NODE_REBOOT: "reboot",
    NVML_GPU_RECOVERY_ACTION_DRAIN_P2P: "drain peer traffic",
    NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET: "drain and reset",
}
# Version 2 lacks only the last field, and older drivers know it.
FABRIC_INFO_V2 = 2 << 24 | FabricInfo.healthSummary.offset
_FABRIC_STATES: dict[int, FabricState] = {
    NVML_GPU_FABRIC_STATE_NOT_STARTED: "not started",
    NVML_GPU_FABRIC_STATE_IN_PROGRESS: "in progress",
    NVML_GPU_FABRIC_STATE_COMPLETED: "completed",
}

FUNCTIONS: dict[str, list[Any]] = {
    "nvmlInit_v2": [],
    "nvmlErrorString": [c_int],
    "nvmlSystemGetDriverVersion": [c_char_p, c_uint],
    "nvmlSystemGetCudaDriverVersion": [POINTER(c_int)],
    "nvmlDeviceGetCount_v2": [POINTER(c_uint)],
    "nvmlDeviceGetHandleByIndex_v2": [c_uint, POINTER(c_void_p)],
    "nvmlDeviceGetName": [c_void_p, c_char_p, c_uint],
    "nvmlDeviceGetUUID": [c_void_p, c_char_p, c_uint],
    "nvmlDeviceGetSerial": [c_void_p, c_char_p, c_uint],
    "nvmlDeviceGetFieldValues": [c_void_p, c_int, POINTER(FieldValue)],
    "nvmlDeviceGetPciInfo_v3": [c_void_p, POINTER(PciInfo)],
    "nvmlDeviceGetCudaComputeCapability": [c_void_p, POINTER(c_int), POINTER(c_int)],
    "nvmlDeviceGetMigMode": [c_void_p, POINTER(c_uint), POINTER(c_uint)],
    "nvmlDeviceGetComputeMode": [c_void_p, POINTER(c_uint)],
    "nvmlDeviceGetComputeRunningProcesses_v3": [c_void_p, POINTER(c_uint), POINTER(ProcessInfo)],
    "nvmlDeviceGetMPSComputeRunningProcesses_v3": [c_void_p, POINTER(c_uint), POINTER(ProcessInfo)],
    "nvmlDeviceGetNvLinkState": [c_void_p, c_uint, POINTER(c_uint)],
    "nvmlDeviceGetNvLinkRemoteDeviceType": [c_void_p, c_uint, POINTER(c_uint)],
    "nvmlDeviceGetNvLinkRemotePciInfo_v2": [c_void_p, c_uint, POINTER(PciInfo)],
    "nvmlDeviceGetGpuFabricInfoV": [c_void_p, POINTER(FabricInfo)],
    "nvmlDeviceGetTotalEccErrors": [c_void_p, c_uint, c_uint, POINTER(c_ulonglong)],
    "nvmlDeviceGetRemappedRows": [c_void_p, *[POINTER(c_uint)] * 4],
    "nvmlDeviceGetPersistenceMode": [c_void_p, POINTER(c_uint)],
    "nvmlDeviceSetPersistenceMode": [c_void_p, c_uint],
    "nvmlDeviceGetSupportedMemoryClocks": [c_void_p, POINTER(c_uint), POINTER(c_uint)],
    "nvmlDeviceGetSupportedGraphicsClocks": [c_void_p, c_uint, POINTER(c_uint), POINTER(c_uint)],
    "nvmlDeviceSetGpuLockedClocks": [c_void_p, c_uint, c_uint],
    "nvmlDeviceResetGpuLockedClocks": [c_void_p],
    "nvmlDeviceSetMemoryLockedClocks": [c_void_p, c_uint, c_uint],
    "nvmlDeviceResetMemoryLockedClocks": [c_void_p],
    "nvmlDeviceGetApplicationsClock": [c_void_p, c_uint, POINTER(c_uint)],
    "nvmlDeviceGetDefaultApplicationsClock": [c_void_p, c_uint, POINTER(c_uint)],
    "nvmlDeviceSetApplicationsClocks": [c_void_p, c_uint, c_uint],
    "nvmlDeviceResetApplicationsClocks": [c_void_p],
}
_MOST_CLOCKS = 2048


class NvmlError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Nvml:
    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL("libnvidia-ml.so.1")
        except OSError as error:
            raise NvmlError(NVML_ERROR_LIBRARY_NOT_FOUND, str(error)) from error
        self._call("nvmlInit_v2")

    def driver_version(self) -> str:
        return self._text("nvmlSystemGetDriverVersion")

    def cuda_version(self) -> str:
        version = c_int()
        self._call("nvmlSystemGetCudaDriverVersion", byref(version))
        return f"{version.value // 1000}.{version.value % 1000 // 10}"

    def count(self) -> int:
        return self._number("nvmlDeviceGetCount_v2")

    def device(self, index: int) -> c_void_p:
        handle = c_void_p()
        self._call("nvmlDeviceGetHandleByIndex_v2", index, byref(handle))
        return handle

    def name(self, device: c_void_p) -> str:
        return self._text("nvmlDeviceGetName", device)

    def uuid(self, device: c_void_p) -> str:
        return self._text("nvmlDeviceGetUUID", device)

    def serial(self, device: c_void_p) -> str:
        return self._text("nvmlDeviceGetSerial", device)

    def pci(self, device: c_void_p) -> str:
        return self._address("nvmlDeviceGetPciInfo_v3", device)

    def arch(self, device: c_void_p) -> str:
        major, minor = c_int(), c_int()
        self._call("nvmlDeviceGetCudaComputeCapability", device, byref(major), byref(minor))
        return f"sm_{major.value}{minor.value}"

    def mig(self, device: c_void_p) -> bool:
        current, pending = c_uint(), c_uint()
        try:
            self._call("nvmlDeviceGetMigMode", device, byref(current), byref(pending))
        except NvmlError as error:
            if error.code == NVML_ERROR_NOT_SUPPORTED:
                return False
            raise
        return current.value == NVML_DEVICE_MIG_ENABLE

    def exclusive(self, device: c_void_p) -> bool:
        return self._number("nvmlDeviceGetComputeMode", device) == NVML_COMPUTEMODE_EXCLUSIVE_PROCESS

    def processes(self, device: c_void_p) -> list[int]:
        """Compute processes. The clients of MPS are listed apart, behind a server that looks like a daemon."""
        pids = self._pids("nvmlDeviceGetComputeRunningProcesses_v3", device)
        try:
            pids += self._pids("nvmlDeviceGetMPSComputeRunningProcesses_v3", device)
        except NvmlError as error:
            if error.code not in (NVML_ERROR_NOT_SUPPORTED, NVML_ERROR_FUNCTION_NOT_FOUND):
                raise
        return sorted(set(pids))

    def nvlinks(self, device: c_void_p) -> list[str]:
        """Where the active NVLinks lead: ["switch"], or the PCI addresses of the far ends."""
        ends = set()
        for link in (link for link, up in self._link_states(device) if up):
            if self._leads_to_switch(device, link):
                return ["switch"]
            ends.add(self._address("nvmlDeviceGetNvLinkRemotePciInfo_v2", device, link))
        return sorted(ends)

    def nvlink_health(self, device: c_void_p) -> NvlinkHealth:
        states = dict(self._link_states(device))
        active = [link for link, up in states.items() if up]
        return {
            "up": len(active),
            "down": [link for link, up in states.items() if not up],
            "switch": bool(active) and self._leads_to_switch(device, active[0]),
        }

    def fabric(self, device: c_void_p) -> FabricRegistration:
        """The GPU's registration with an NVSwitch fabric. The state is "none" where it needs none."""
        info = FabricInfo(version=FABRIC_INFO_V2)
        try:
            self._call("nvmlDeviceGetGpuFabricInfoV", device, byref(info))
        except NvmlError as error:
            if error.code != NVML_ERROR_NOT_SUPPORTED:
                raise
        completed = info.state == NVML_GPU_FABRIC_STATE_COMPLETED
        joined = completed and not info.status
        return {
            "state": _FABRIC_STATES.get(info.state, "none"),
            "error": self._describe(info.status) if completed and not joined else None,
            "clique": f"{UUID(bytes=bytes(info.clusterUuid))}.{info.cliqueId}" if joined else None,
        }

    def uncorrected_errors(self, device: c_void_p) -> int:
        """Since the driver was loaded or the GPU was reset."""
        count, kind = c_ulonglong(), NVML_MEMORY_ERROR_TYPE_UNCORRECTED
        self._call("nvmlDeviceGetTotalEccErrors", device, kind, NVML_VOLATILE_ECC, byref(count))
        return count.value

    def row_remap(self, device: c_void_p) -> RowRemap:
        corrected, uncorrected, pending, failed = c_uint(), c_uint(), c_uint(), c_uint()
        self._call("nvmlDeviceGetRemappedRows", device, *map(byref, (corrected, uncorrected, pending, failed)))
        return {"pending": bool(pending.value), "failed": bool(failed.value)}

    def recovery(self, device: c_void_p) -> Recovery | None:
        """What the driver wants done after a fault. None for an action that is newer than this code."""
        field = FieldValue(fieldId=NVML_FI_DEV_GET_GPU_RECOVERY_ACTION)
        self._call("nvmlDeviceGetFieldValues", device, 1, byref(field))
        if field.nvmlReturn:
            raise NvmlError(field.nvmlReturn, f"the recovery action: {self._describe(field.nvmlReturn)}")
        return _RECOVERIES.get(field.value[0])

    def persistence(self, device: c_void_p) -> bool:
        return self._number("nvmlDeviceGetPersistenceMode", device) == NVML_FEATURE_ENABLED

    def set_persistence(self, device: c_void_p, enabled: bool) -> None:
        self._call("nvmlDeviceSetPersistenceMode", device, int(enabled))

    def supported_clocks(self, device: c_void_p) -> list[tuple[int, list[int]]]:
        """Each memory clock, with the graphics clocks that go with it."""
        return [
            (memory, self._clocks("nvmlDeviceGetSupportedGraphicsClocks", device, memory))
            for memory in self._clocks("nvmlDeviceGetSupportedMemoryClocks", device)
        ]

    def lock_clock(self, device: c_void_p, clock: str, mhz: int | None) -> None:
        """clock is graphics or memory. None lifts the lock."""
        name = {"graphics": "GpuLockedClocks", "memory": "MemoryLockedClocks"}[clock]
        if mhz is None:
            self._call(f"nvmlDeviceReset{name}", device)
        else:
            self._call(f"nvmlDeviceSet{name}", device, mhz, mhz)

    def application_clocks(self, device: c_void_p, default: bool = False) -> dict[str, int]:
        name = "nvmlDeviceGetDefaultApplicationsClock" if default else "nvmlDeviceGetApplicationsClock"
        kinds = {"graphics": NVML_CLOCK_GRAPHICS, "memory": NVML_CLOCK_MEM}
        return {clock: self._number(name, device, kind) for clock, kind in kinds.items()}

    def set_application_clocks(self, device: c_void_p, clocks: dict[str, int]) -> None:
        if clocks == self.application_clocks(device, default=True):
            self._call("nvmlDeviceResetApplicationsClocks", device)
        else:
            self._call("nvmlDeviceSetApplicationsClocks", device, clocks["memory"], clocks["graphics"])

    def _link_states(self, device: c_void_p) -> Iterator[tuple[int, bool]]:
        for link in range(NVML_NVLINK_MAX_LINKS):
            try:
                yield link, self._number("nvmlDeviceGetNvLinkState", device, link) == NVML_FEATURE_ENABLED
            except NvmlError as error:
                if error.code not in (NVML_ERROR_NOT_SUPPORTED, NVML_ERROR_INVALID_ARGUMENT):
                    raise

    def _leads_to_switch(self, device: c_void_p, link: int) -> bool:
        return self._number("nvmlDeviceGetNvLinkRemoteDeviceType", device, link) == NVML_NVLINK_DEVICE_TYPE_SWITCH

    def _clocks(self, name: str, *arguments: object) -> list[int]:
        count, clocks = c_uint(_MOST_CLOCKS), (c_uint * _MOST_CLOCKS)()
        self._call(name, *arguments, byref(count), clocks)
        return sorted(clocks[: count.value])

    def _pids(self, name: str, device: c_void_p) -> list[int]:
        room = 64
        while True:
            count, processes = c_uint(room), (ProcessInfo * room)()
            try:
                self._call(name, device, byref(count), processes)
            except NvmlError as error:
                if error.code != NVML_ERROR_INSUFFICIENT_SIZE or count.value <= room:
                    raise
                room = 2 * count.value
            else:
                return [process.pid for process in processes[: count.value]]

    def _number(self, name: str, *arguments: object) -> int:
        number = c_uint()
        self._call(name, *arguments, byref(number))
        return number.value

    def _text(self, name: str, *arguments: object) -> str:
        text = ctypes.create_string_buffer(NVML_DEVICE_NAME_V2_BUFFER_SIZE)
        self._call(name, *arguments, text, len(text))
        return text.value.decode(errors="replace")

    def _address(self, name: str, *arguments: object) -> str:
        info = PciInfo()
        self._call(name, *arguments, byref(info))
        return info.address

    def _function(self, name: str) -> Any:
        function = getattr(self._library, name, None)
        if function is None:
            raise NvmlError(NVML_ERROR_FUNCTION_NOT_FOUND, f"this driver's NVML has no {name}")
        function.argtypes = FUNCTIONS[name]
        return function

    def _call(self, name: str, *arguments: object) -> None:
        code = self._function(name)(*arguments)
        if code:
            raise NvmlError(code, f"{name}: {self._describe(code)}")

    def _describe(self, code: int) -> str:
        describe = self._function("nvmlErrorString")
        describe.restype = c_char_p
        return f"{(describe(code) or b'').decode(errors='replace')} (error {code})"
