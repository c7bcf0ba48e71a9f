"""The CUDA driver by ctypes: the only vendor calls of the peer probe. Use it only in a child process."""

from __future__ import annotations

import contextlib
import ctypes
import glob
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_ulonglong, c_void_p
from typing import Any

from .libraries import loaded_path
from .records import RuntimeGpu, RuntimeLibrary, RuntimeStart

CUDA_ERROR_STUB_LIBRARY = 34
CU_IPC_HANDLE_SIZE = 64
CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1
CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED = 132
CU_MEM_ALLOCATION_TYPE_PINNED = 1
CU_MEM_ALLOC_GRANULARITY_RECOMMENDED = 1
CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1
CU_MEM_LOCATION_TYPE_DEVICE = 1
CU_MULTICAST_GRANULARITY_MINIMUM = 0
CU_MULTICAST_GRANULARITY_RECOMMENDED = 1

THREADS_PER_BLOCK = 256
BYTES_PER_THREAD = 16

# words[i] = first + i * step, four words a thread. The driver compiles this for any GPU from Maxwell on.
FILL_PTX = b"""
.version 6.0
.target sm_50
.address_size 64

.visible .entry fill(.param .u64 words, .param .u32 first, .param .u32 step)
{
    .reg .u32 %thread, %block, %width, %step, %index, %word<4>;
    .reg .u64 %address;

    ld.param.u64 %address, [words];
    ld.param.u32 %word0, [first];
    ld.param.u32 %step, [step];
    mov.u32 %thread, %tid.x;
    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mad.lo.u32 %thread, %block, %width, %thread;
    shl.b32 %index, %thread, 2;
    mad.lo.u32 %word0, %index, %step, %word0;
    add.u32 %word1, %word0, %step;
    add.u32 %word2, %word1, %step;
    add.u32 %word3, %word2, %step;
    cvta.to.global.u64 %address, %address;
    mad.wide.u32 %address, %thread, 16, %address;
    st.global.v4.u32 [%address], {%word0, %word1, %word2, %word3};
    ret;
}
"""


class IpcHandle(ctypes.Structure):
    c_name = "CUipcMemHandle"
    _fields_ = (("reserved", c_ubyte * CU_IPC_HANDLE_SIZE),)


class Location(ctypes.Structure):
    c_name = "CUmemLocation"
    _fields_ = (("type", c_int), ("id", c_int))


class AllocationProperties(ctypes.Structure):
    c_name = "CUmemAllocationProp"
    _fields_ = (
        ("type", c_int),
        ("requestedHandleTypes", c_int),
        ("location", Location),
        ("win32HandleMetaData", c_void_p),
        ("allocFlags", c_ubyte * 8),
    )


class MulticastProperties(ctypes.Structure):
    c_name = "CUmulticastObjectProp"
    _fields_ = (("numDevices", c_uint), ("size", c_size_t), ("handleTypes", c_ulonglong), ("flags", c_ulonglong))


class CudaError(RuntimeError):
    def __init__(self, message: str, call: str, code: int) -> None:
        super().__init__(message)
        self.call, self.code = call, code


FUNCTIONS: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuDriverGetVersion": [POINTER(c_int)],
    "cuGetErrorName": [c_int, POINTER(c_char_p)],
    "cuDeviceGetCount": [POINTER(c_int)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDeviceGetName": [c_char_p, c_int, c_int],
    "cuDeviceGetPCIBusId": [c_char_p, c_int, c_int],
    "cuDeviceCanAccessPeer": [POINTER(c_int), c_int, c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxSetCurrent": [c_void_p],
    "cuCtxEnablePeerAccess": [c_void_p, c_uint],
    "cuCtxDisablePeerAccess": [c_void_p],
    "cuCtxSynchronize": [],
    "cuModuleLoadData": [POINTER(c_void_p), c_char_p],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
    "cuMemAlloc_v2": [POINTER(c_ulonglong), c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_ulonglong, c_size_t],
    "cuMemcpyHtoD_v2": [c_ulonglong, c_void_p, c_size_t],
    "cuIpcGetMemHandle": [POINTER(IpcHandle), c_ulonglong],
    "cuIpcOpenMemHandle_v2": [POINTER(c_ulonglong), IpcHandle, c_uint],
    "cuIpcCloseMemHandle": [c_ulonglong],
    "cuDeviceGetAttribute": [POINTER(c_int), c_int, c_int],
    "cuMemGetAllocationGranularity": [POINTER(c_size_t), POINTER(AllocationProperties), c_int],
    "cuMemCreate": [POINTER(c_ulonglong), c_size_t, POINTER(AllocationProperties), c_ulonglong],
    "cuMemRelease": [c_ulonglong],
    "cuMulticastGetGranularity": [POINTER(c_size_t), POINTER(MulticastProperties), c_int],
    "cuMulticastCreate": [POINTER(c_ulonglong), POINTER(MulticastProperties)],
    "cuMulticastAddDevice": [c_ulonglong, c_int],
    "cuMulticastBindMem": [c_ulonglong, c_size_t, c_ulonglong, c_size_t, c_size_t, c_ulonglong],
    "cuMulticastUnbind": [c_ulonglong, c_int, c_size_t, c_size_t],
}


class Cuda:
    """GPUs are named by PCI address. Memory calls act on the GPU last given to use()."""

    def __init__(self, compat_dir: str | None = None, visible: str | None = None) -> None:
        self._compat_dir = compat_dir
        self._visible = visible
        self._devices: dict[str, int] = {}
        self._contexts: dict[str, c_void_p] = {}
        self._kernels: dict[str, c_void_p] = {}
        self._current = ""

    def load(self) -> RuntimeLibrary:
        """Load the library, without touching a GPU, and tell which one it is."""
        os.environ["CUDA_CACHE_DISABLE"] = "1"  # or the compiled kernel is saved in the home folder
        os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"  # a context with one work queue starts sooner
        if self._visible:
            os.environ["CUDA_VISIBLE_DEVICES"] = self._visible
        if self._compat_dir:
            # libcuda opens its PTX compiler by name, and must find its own, not the older driver's.
            for companion in sorted(glob.glob(os.path.join(glob.escape(self._compat_dir), "libnvidia-*.so.*"))):
                with contextlib.suppress(OSError):
                    ctypes.CDLL(companion)
        self._library = ctypes.CDLL(os.path.join(self._compat_dir or "", "libcuda.so.1"))
        if self._status("cuDriverGetVersion", byref(c_int())) == CUDA_ERROR_STUB_LIBRARY:
            return {"library": loaded_path("libcuda.so"), "version": None}  # cuInit gives the same answer
        version = self._number("cuDriverGetVersion")
        return {"library": loaded_path("libcuda.so"), "version": f"{version // 1000}.{version % 1000 // 10}"}

    def initialize(self) -> RuntimeStart:
        """Start the driver, which creates no context, and list the GPUs."""
        code = self._status("cuInit", 0)
        if code:
            return {"code": code, "message": self._describe("cuInit", code), "gpus": []}
        gpus: list[RuntimeGpu] = []
        for ordinal in range(self._number("cuDeviceGetCount")):
            device = self._number("cuDeviceGet", ordinal)
            domain, rest = self._text("cuDeviceGetPCIBusId", device).lower().split(":", 1)
            pci = f"{int(domain, 16):04x}:{rest}"
            self._devices[pci] = device
            gpus.append({"pci": pci, "name": self._text("cuDeviceGetName", device)})
        return {"code": 0, "message": None, "gpus": gpus}

    def can_access(self, source: str, target: str) -> bool:
        return bool(self._number("cuDeviceCanAccessPeer", self._devices[source], self._devices[target]))

    def use(self, gpu: str) -> None:
        if gpu not in self._contexts:
            context = c_void_p()
            self._call("cuDevicePrimaryCtxRetain", byref(context), self._devices[gpu])
            self._contexts[gpu] = context
        self._call("cuCtxSetCurrent", self._contexts[gpu])
        self._current = gpu

    def enable_peer(self, target: str) -> None:
        self._call("cuCtxEnablePeerAccess", self._contexts[target], 0)

    def disable_peer(self, target: str) -> None:
        self._call("cuCtxDisablePeerAccess", self._contexts[target])

    def allocate(self, size: int) -> int:
        address = c_ulonglong()
        self._call("cuMemAlloc_v2", byref(address), size)
        return address.value

    def fill(self, address: int, size: int, first: int, step: int) -> None:
        """Launch the kernel, without waiting, over size bytes: a multiple of 4096."""
        values = (c_ulonglong(address), c_uint(first), c_uint(step))
        parameters = (c_void_p * len(values))(*map(ctypes.addressof, values))
        blocks = size // (THREADS_PER_BLOCK * BYTES_PER_THREAD)
        self._call("cuLaunchKernel", self._kernel(), blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0, None, parameters, None)

    def synchronize(self) -> None:
        self._call("cuCtxSynchronize")

    def read(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self._call("cuMemcpyDtoH_v2", data, address, size)
        return data.raw

    def write(self, address: int, data: bytes) -> None:
        self._call("cuMemcpyHtoD_v2", address, data, len(data))

    def export_memory(self, address: int) -> bytes:
        handle = IpcHandle()
        self._call("cuIpcGetMemHandle", byref(handle), address)
        return bytes(handle)

    def open_memory(self, handle: bytes) -> int:
        address, theirs = c_ulonglong(), IpcHandle.from_buffer_copy(handle)
        self._call("cuIpcOpenMemHandle_v2", byref(address), theirs, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return address.value

    def close_memory(self, address: int) -> None:
        self._call("cuIpcCloseMemHandle", address)

    def has_multicast(self, gpu: str) -> bool:
        """A driver before CUDA 12.1 refuses the question."""
        answer, attribute = c_int(), CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED
        return not self._status("cuDeviceGetAttribute", byref(answer), attribute, self._devices[gpu]) and bool(answer)

    def bind_multicast(self, gpus: list[str]) -> None:
        """Make a team as NCCL does for NVLS, and take it apart. After an error, only the process's end frees it."""
        self.use(gpus[0])
        shareable = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
        places = {gpu: Location(CU_MEM_LOCATION_TYPE_DEVICE, self._devices[gpu]) for gpu in gpus}
        kinds = {gpu: AllocationProperties(CU_MEM_ALLOCATION_TYPE_PINNED, shareable, places[gpu]) for gpu in gpus}
        size = self._size("cuMemGetAllocationGranularity", kinds[gpus[0]], CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        wanted, team = MulticastProperties(len(gpus), size, shareable, 0), c_ulonglong()
        size = _round_up(size, self._size("cuMulticastGetGranularity", wanted, CU_MULTICAST_GRANULARITY_MINIMUM))
        # The team's size is only a range of addresses.
        unit = self._size("cuMulticastGetGranularity", wanted, CU_MULTICAST_GRANULARITY_RECOMMENDED)
        wanted.size = _round_up(size, unit)
        self._call("cuMulticastCreate", byref(team), byref(wanted))
        for gpu in gpus:  # a bind waits until the team is whole
            self.use(gpu)
            self._call("cuMulticastAddDevice", team, self._devices[gpu])
        memory = {gpu: c_ulonglong() for gpu in gpus}
        for gpu in gpus:
            self.use(gpu)
            self._call("cuMemCreate", byref(memory[gpu]), size, byref(kinds[gpu]), 0)
            self._call("cuMulticastBindMem", team, 0, memory[gpu], 0, size, 0)
        for gpu in gpus:
            self.use(gpu)
            self._call("cuMulticastUnbind", team, self._devices[gpu], 0, size)
            self._call("cuMemRelease", memory[gpu])
        self._call("cuMemRelease", team)

    def _size(self, name: str, properties: ctypes.Structure, option: int) -> int:
        size = c_size_t()
        self._call(name, byref(size), byref(properties), option)
        return size.value

    def _kernel(self) -> c_void_p:
        if self._current not in self._kernels:
            module, kernel = c_void_p(), c_void_p()
            self._call("cuModuleLoadData", byref(module), FILL_PTX)
            self._call("cuModuleGetFunction", byref(kernel), module, b"fill")
            self._kernels[self._current] = kernel
        return self._kernels[self._current]

    def _number(self, name: str, *arguments: object) -> int:
        number = c_int()
        self._call(name, byref(number), *arguments)
        return number.value

    def _text(self, name: str, device: int) -> str:
        text = ctypes.create_string_buffer(256)
        self._call(name, text, len(text), device)
        return text.value.decode(errors="replace")

    def _status(self, name: str, *arguments: object) -> int:
        function = getattr(self._library, name)
        function.argtypes = FUNCTIONS[name]
        return int(function(*arguments))

    def _describe(self, name: str, code: int) -> str:
        label = c_char_p()
        self._status("cuGetErrorName", code, byref(label))
        return f"{name}: {(label.value or b'unknown error').decode(errors='replace')} ({code})"

    def _call(self, name: str, *arguments: object) -> None:
        code = self._status(name, *arguments)
        if code:
            raise CudaError(self._describe(name, code), name, code)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
