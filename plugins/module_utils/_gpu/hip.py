"""AMD's HIP runtime by ctypes, with the methods of Cuda. Use it only in a child process."""

from __future__ import annotations

import array
import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_void_p
from pathlib import Path
from typing import Any

from .compat import replaceable
from .libraries import loaded_path
from .records import RuntimeGpu, RuntimeLibrary, RuntimeStart

HIP_IPC_HANDLE_SIZE = 64
INVALID_VALUE = 1
# The one flag that opens a handle, hipIpcMemLazyEnablePeerAccess, is 1 in ROCm 6 and was 0 in ROCm 5.2.
IPC_FLAG, OLD_IPC_FLAG = 1, 0
IPC_MODE = "HSA_ENABLE_IPC_MODE_LEGACY"
LIBRARIES = ("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5")
PATTERN_WORDS = 64 * 1024


class IpcHandle(ctypes.Structure):
    c_name = "hipIpcMemHandle_t"
    _fields_ = (("reserved", c_ubyte * HIP_IPC_HANDLE_SIZE),)


FUNCTIONS: dict[str, list[Any]] = {
    "hipInit": [c_uint],
    "hipRuntimeGetVersion": [POINTER(c_int)],
    "hipGetErrorName": [c_int],
    "hipGetDeviceCount": [POINTER(c_int)],
    "hipDeviceGetName": [c_char_p, c_int, c_int],
    "hipDeviceGetPCIBusId": [c_char_p, c_int, c_int],
    "hipDeviceCanAccessPeer": [POINTER(c_int), c_int, c_int],
    "hipSetDevice": [c_int],
    "hipDeviceEnablePeerAccess": [c_int, c_uint],
    "hipDeviceDisablePeerAccess": [c_int],
    "hipDeviceSynchronize": [],
    "hipMalloc": [POINTER(c_void_p), c_size_t],
    "hipMemcpyDtoD": [c_void_p, c_void_p, c_size_t],
    "hipMemcpyDtoH": [c_void_p, c_void_p, c_size_t],
    "hipMemcpyHtoD": [c_void_p, c_void_p, c_size_t],
    "hipIpcGetMemHandle": [POINTER(IpcHandle), c_void_p],
    "hipIpcOpenMemHandle": [POINTER(c_void_p), IpcHandle, c_uint],
    "hipIpcCloseMemHandle": [c_void_p],
}


class Hip:
    """GPUs are named by PCI address; the first partition stands for its card."""

    def __init__(self, rocm_home: str, ipc_mode: str | None = None) -> None:
        self._folder = Path(rocm_home, "lib")
        self._ipc_mode = ipc_mode
        self._devices: dict[str, int] = {}
        self._sources: dict[tuple[str, int], int] = {}
        self._staged: dict[int, tuple[int, int]] = {}
        self._current = ""

    def load(self) -> RuntimeLibrary:
        """Load the library and tell which one it is; or, under `absent`, why there is none to use."""
        if self._ipc_mode:
            os.environ[IPC_MODE] = self._ipc_mode
        own = [str(self._folder / name) for name in LIBRARIES if (self._folder / name).exists()]
        exposed = replaceable(self._folder) if own else None
        if exposed:
            return _absent(f"the HIP library is not loaded, as another user can replace {exposed}")
        for name in own or LIBRARIES:
            try:
                self._library = ctypes.CDLL(name)
            except OSError as error:
                if str(error).startswith(f"{name}: cannot open shared object file"):
                    continue
                raise
            version = self._number("hipRuntimeGetVersion", check=False)  # without a usable GPU it may fail
            text = f"{version // 10_000_000}.{version // 100_000 % 100}" if version else "unknown"
            return {"library": loaded_path("libamdhip64.so"), "version": text}
        return _absent(f"there is no libamdhip64 in {self._folder} or on the loader's path")

    def initialize(self) -> RuntimeStart:
        count = c_int()
        for name, argument in (("hipInit", 0), ("hipGetDeviceCount", byref(count))):
            code = self._function(name)(argument)
            if code:
                return {"code": code, "message": self._describe(name, code), "gpus": []}
        for device in range(count.value):
            self._devices.setdefault(self._text("hipDeviceGetPCIBusId", device).lower(), device)
        gpus = [
            RuntimeGpu(pci=pci, name=self._text("hipDeviceGetName", device)) for pci, device in self._devices.items()
        ]
        return {"code": 0, "message": None, "gpus": gpus}

    def can_access(self, source: str, target: str) -> bool:
        return bool(self._number("hipDeviceCanAccessPeer", self._devices[source], self._devices[target]))

    def use(self, gpu: str) -> None:
        self._call("hipSetDevice", self._devices[gpu])
        self._current = gpu

    def enable_peer(self, target: str) -> None:
        self._call("hipDeviceEnablePeerAccess", self._devices[target], 0)

    def disable_peer(self, target: str) -> None:
        self._call("hipDeviceDisablePeerAccess", self._devices[target])

    def allocate(self, size: int) -> int:
        address = c_void_p()
        self._call("hipMalloc", byref(address), size)
        return address.value or 0

    def fill(self, address: int, size: int, first: int, step: int) -> None:
        """Copy size bytes from this GPU's own memory; they start with PATTERN_WORDS of the pattern.

        AMD GPUs have nothing like PTX, so a kernel would need a compiler on the node.
        """
        if (self._current, size) not in self._sources:
            self._sources[self._current, size] = self.allocate(size)
        source = self._sources[self._current, size]
        if self._staged.get(source) != (first, step):
            words = range(first, first + step * min(size // 4, PATTERN_WORDS), step)
            self.write(source, array.array("I", words).tobytes())
            self._staged[source] = (first, step)
        self._call("hipMemcpyDtoD", address, source, size)

    def synchronize(self) -> None:
        self._call("hipDeviceSynchronize")

    def read(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self._call("hipMemcpyDtoH", data, address, size)
        return data.raw

    def write(self, address: int, data: bytes) -> None:
        self._call("hipMemcpyHtoD", address, data, len(data))

    def export_memory(self, address: int) -> bytes:
        handle = IpcHandle()
        self._call("hipIpcGetMemHandle", byref(handle), address)
        return bytes(handle)

    def open_memory(self, handle: bytes) -> int:
        address, theirs = c_void_p(), IpcHandle.from_buffer_copy(handle)
        open_handle = self._function("hipIpcOpenMemHandle")
        code = open_handle(byref(address), theirs, IPC_FLAG)
        if code == INVALID_VALUE:
            code = open_handle(byref(address), theirs, OLD_IPC_FLAG)
        if code:
            raise RuntimeError(self._describe("hipIpcOpenMemHandle", code))
        return address.value or 0

    def close_memory(self, address: int) -> None:
        self._call("hipIpcCloseMemHandle", address)

    def _number(self, name: str, *arguments: object, check: bool = True) -> int:
        number = c_int()
        self._call(name, byref(number), *arguments, check=check)
        return number.value

    def _text(self, name: str, device: int) -> str:
        text = ctypes.create_string_buffer(256)
        self._call(name, text, len(text), device)
        return text.value.decode(errors="replace")

    def _function(self, name: str) -> Any:
        function = getattr(self._library, name)
        function.argtypes = FUNCTIONS[name]
        function.restype = c_char_p if name == "hipGetErrorName" else c_int
        return function

    def _describe(self, name: str, code: int) -> str:
        label = self._function("hipGetErrorName")(code) or b"unknown error"
        return f"{name}: {label.decode(errors='replace')} ({code})"

    def _call(self, name: str, *arguments: object, check: bool = True) -> None:
        code = self._function(name)(*arguments)
        if code and check:
            raise RuntimeError(self._describe(name, code))


def _absent(reason: str) -> RuntimeLibrary:
    return {"library": None, "version": None, "absent": reason}
