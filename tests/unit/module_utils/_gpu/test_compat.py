import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._gpu.compat import replaceable, too_old, why_unusable


@pytest.mark.parametrize(
    ("driver", "toolkit", "expected"),
    [
        ("12.2", "13.0", True),
        ("12.2", "12.9", False),
        ("13.0", "12.8", False),
        ("9.2", "10.0", True),
        ("12.2", None, False),
    ],
)
def test_a_driver_is_too_old_only_for_a_newer_major_version(driver, toolkit, expected):
    assert too_old(driver, toolkit) is expected


def test_a_folder_without_the_driver_library_is_of_no_use(tmp_path):
    assert why_unusable(None, "12.2", 5) == "the toolkit has no compat libraries"
    assert why_unusable(str(tmp_path), "12.2", 5) == f"{tmp_path} has no libcuda.so.1"


def test_a_library_that_anyone_can_write_is_not_loaded(tmp_path):
    library = tmp_path / "libcuda.so.1"
    library.touch(0o644)
    assert replaceable(tmp_path) is None
    library.chmod(0o666)
    assert why_unusable(str(tmp_path), "12.2", 5) == f"another user can replace {library}"
