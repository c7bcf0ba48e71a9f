import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._build.log import first_error
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    "cause",
    [
        'kernels.cu(12): error: identifier "x" is undefined',
        "a.cpp:3:10: fatal error: cuda/std/tuple: No such file or directory",
        "nvcc fatal   : Unsupported gpu architecture 'compute_70'",
        "ld: b.o: undefined reference to `nvshmemi_ibgda_device_state_d'",
        "CMake Error at CMakeLists.txt:9 (find_package):",
        "subprocess.CalledProcessError: Command sh returned 2",
        "AssertionError: Cannot find package: nccl",
    ],
)
def test_the_first_real_error_is_found(cause):
    noise = ["[1/9] nvcc -Werror -DERROR: x", "warning: error: is a poor name", *["compiling"] * 5000]
    log = [*noise, cause, "  detail", "ninja: build stopped", *noise, "error: subprocess-exited-with-error"]
    assert first_error(log).splitlines()[:3] == [cause, "detail", "ninja: build stopped"]


@given(st.lists(st.text()))
def test_the_excerpt_is_always_short(lines):
    assert len(first_error(lines)) < 1600
