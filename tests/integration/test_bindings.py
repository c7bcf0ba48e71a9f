"""The ctypes bindings against the vendors' real headers, and the kernel against the real assembler."""

import ctypes
import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks import multicast
from ansible_collections.gpufabric.stack.plugins.module_utils._gpu import cuda, hip, nvml
from ansible_collections.gpufabric.stack.plugins.module_utils._probes import peers
from support.lab.cache import cuda_toolkit
from support.lab.repositories import hip_headers

# describe<T>() spells a C type as describe() spells a ctypes one, so that the two can be compared.
PRELUDE = r"""
#include <cstddef>
#include <iostream>
#include <string>
#include <type_traits>

template <class T, class = void> constexpr bool complete = false;
template <class T> constexpr bool complete<T, std::void_t<decltype(sizeof(T))>> = true;

template <class T> std::string describe() {
    if constexpr (std::is_pointer_v<T>) {
        using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
        if constexpr (std::is_void_v<Target> || std::is_same_v<Target, char> || !complete<Target>) return "pointer";
        else return "pointer:" + describe<Target>();
    } else return (std::is_class_v<T> ? "struct" : std::is_floating_point_v<T> ? "float" : "integer")
        + std::to_string(sizeof(T));
}
template <class Result, class... Arguments> std::string signature(Result (*)(Arguments...)) {
    return (std::string() + ... + (describe<Arguments>() + " "));
}
"""


def describe(kind):
    if kind in (ctypes.c_void_p, ctypes.c_char_p):
        return "pointer"
    if issubclass(kind, ctypes._Pointer):
        return f"pointer:{describe(kind._type_)}"
    return f"{'struct' if issubclass(kind, ctypes.Structure) else 'integer'}{ctypes.sizeof(kind)}"


def claims(binding):
    """What the binding says of the headers, as {C++ expression: value}."""
    for name, value in vars(binding).items():
        if name.startswith(("NVML_", "CU_", "CUDA_", "HIP_")):
            yield name, value
        if isinstance(value, type) and issubclass(value, ctypes.Structure):
            yield f"sizeof({value.c_name})", ctypes.sizeof(value)
            for field, _kind in value._fields_:
                yield f"offsetof({value.c_name}, {field})", getattr(value, field).offset
                yield f"sizeof({value.c_name}::{field})", getattr(value, field).size
    for name, arguments in binding.FUNCTIONS.items():
        yield f"signature(decltype(&{name})())", "".join(f"{describe(kind)} " for kind in arguments)
        yield f"SYMBOL({name})", name  # the header must not redirect the name to a newer version


def test_constants_structures_and_functions_match_the_headers(tmp_path):
    expected = {**dict(claims(cuda)), **dict(claims(nvml)), "cudaErrorInsufficientDriver": peers.DRIVER_TOO_OLD}
    expected.update(multicast.BROKEN, **multicast.WITHHELD)
    expected.update(
        CUDA_ERROR_STUB_LIBRARY=34,
        CUDA_ERROR_NO_DEVICE=100,
        CUDA_ERROR_SYSTEM_NOT_READY=802,
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH=803,
        CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE=804,
        nvmlGpuFabricInfo_v2=nvml.FABRIC_INFO_V2,
    )
    # It grows with the headers, and an older driver refuses the links that it does not know.
    expected[f"(NVML_NVLINK_MAX_LINKS <= {expected.pop('NVML_NVLINK_MAX_LINKS')})"] = 1
    check(tmp_path, cuda_toolkit() / "include", ["cuda.h", "driver_types.h", "nvml.h"], expected)


def test_the_hip_binding_matches_the_headers(tmp_path):
    expected = {
        **dict(claims(hip)),
        "hipErrorInvalidValue": hip.INVALID_VALUE,
        # 0 in ROCm 5.2 and 1 in ROCm 6, so the binding tries both.
        f"(hipIpcMemLazyEnablePeerAccess == {hip.IPC_FLAG} || hipIpcMemLazyEnablePeerAccess == {hip.OLD_IPC_FLAG})": 1,
        "(HIP_VERSION / 10000000 == HIP_VERSION_MAJOR && HIP_VERSION / 100000 % 100 == HIP_VERSION_MINOR)": 1,
        "describe<decltype(hipGetErrorName(hipSuccess))>()": "pointer",
    }
    # In C++ a template overloads this one.
    arguments = expected.pop("signature(decltype(&hipMalloc)())")
    expected["signature(decltype(static_cast<hipError_t (*)(void **, size_t)>(&hipMalloc))())"] = arguments
    check(tmp_path, hip_headers(), ["hip/hip_runtime_api.h"], expected, "-D__HIP_PLATFORM_AMD__")


def check(tmp_path, include, headers, expected, *defines):
    includes = "".join(f"#include <{header}>\n" for header in headers)
    macros = "#define QUOTE(name) #name\n#define SYMBOL(name) QUOTE(name)\n"
    body = "".join(f'std::cout << {expression} << "\\n";\n' for expression in expected)
    (tmp_path / "check.cpp").write_text(f"{includes}{PRELUDE}{macros}int main() {{\n{body}}}\n")
    compiler = ["g++", "-std=c++17", *defines, "-isystem", include]
    subprocess.run([*compiler, "check.cpp", "-o", "check"], cwd=tmp_path, check=True)
    found = subprocess.check_output([tmp_path / "check"], text=True).splitlines()
    assert dict(zip(expected, found, strict=True)) == {key: str(value) for key, value in expected.items()}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_100", "sm_120"])
def test_the_kernel_assembles(tmp_path, arch):
    (tmp_path / "fill.ptx").write_bytes(cuda.FILL_PTX)
    subprocess.run([cuda_toolkit() / "bin/ptxas", "-arch", arch, "fill.ptx", "-o", "out"], cwd=tmp_path, check=True)
    assert b".text.fill" in (tmp_path / "out").read_bytes()
