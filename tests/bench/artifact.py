"""The controller's peak memory while it takes an artifact from one node to another."""

import shutil
import zipfile

from bench.figure import Figure, ratio
from bench.metered_lab import MeteredLab
from support.lab.repositories import package_index

PADDING_MB = 1024


def measure(wanted):
    (small_mb, small), (large_mb, large) = _pass_on(0), _pass_on(PADDING_MB)
    assert large_mb > PADDING_MB
    yield ratio("artifact_memory_1gb_vs_small", large.peak_mb, small.peak_mb, "MB", target=1.1)
    yield Figure("artifact_memory_mb_small", small.peak_mb, f"an artifact of {small_mb:.0f} MB")
    yield Figure("artifact_memory_mb_1gb", large.peak_mb, f"an artifact of {large_mb:.0f} MB")


def _pass_on(padding_mb):
    """The real NVSHMEM wheel, padded with zeros. Returns the size of the second node's artifact, and the cost."""
    with MeteredLab() as lab:
        nodes = [lab.add(name) for name in ("gpu01", "gpu02")]
        wheel = shutil.copy(next(package_index().rglob("nvidia_nvshmem_cu13-3.4.5-*.whl")), lab.folder)
        with zipfile.ZipFile(wheel, "a") as archive, archive.open("padding", "w") as padding:
            for _megabyte in range(padding_mb):
                padding.write(bytes(1 << 20))
        cost = lab.measure("site.yml", settings={"gpufabric_components": "nvshmem", "nvshmem_src": wheel})
        assert [len(cost.result.report["hosts"][node.name]["builds"]) for node in nodes] == [1, 0]
        return int(nodes[1].run("sh", "-c", "stat -c %s /opt/gpufabric/artifacts/*.tar").stdout) / 2**20, cost
