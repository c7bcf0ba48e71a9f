import os
from contextlib import ExitStack

import pytest
from support.lab.lab import Lab
from support.lab.sandbox import LabUnavailable


def pytest_collection_modifyitems(items):
    """The virtual machine takes longest, so one worker starts on it at once."""
    items.sort(key=lambda item: item.path.name != "test_kernel.py")


def _lab():
    with ExitStack() as stack:
        try:
            started = stack.enter_context(Lab())
        except LabUnavailable as reason:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))
        yield started


@pytest.fixture
def lab():
    """An empty lab for one test."""
    yield from _lab()


@pytest.fixture(scope="module")
def module_lab():
    """An empty lab that the tests of one file share."""
    yield from _lab()
