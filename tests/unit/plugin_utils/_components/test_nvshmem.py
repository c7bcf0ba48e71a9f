import re

import pytest
from support.fleet import plan


@pytest.mark.parametrize(("cpu", "platform"), [("x86_64", "linux-x86_64"), ("aarch64", "linux-sbsa")])
def test_nvshmem_downloads(cpu, platform):
    def source(origin):
        return plan({"os.machine": cpu}, nvshmem_from=origin).decisions["nvshmem"].step.parameters["source"]

    assert re.fullmatch("[0-9a-f]{64}", source("wheel")["sha256"])
    assert source("archive")["url"].endswith(f"/{platform}/libnvshmem-{platform}-3.4.5_cuda13-archive.tar.xz")
