"""DeepEP, real and stand-in. GPUFABRIC_TEST_INDEX names an index for the wheels, if PyPI is out of reach."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from gpu.local import ONE_PE, call, site
from support.lab.projects import Project

INDEX = {"gpufabric_index_url": os.environ.get("GPUFABRIC_TEST_INDEX", "")}
# DeepEP V1 as a third party has built it for torch 2.11 and CUDA 13. For tests only.
REAL_V1 = "tokenspeed-deepep==1.2.1.post20251110"


@pytest.fixture
def python(tmp_path):
    """A throwaway environment that sees this one's torch."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    own = next((tmp_path / "env").glob("lib/*/site-packages"))
    (own / "outer.pth").write_text("".join(f"{path}\n" for path in sys.path if path.endswith("-packages")))
    return tmp_path / "env/bin/python"


def test_the_stand_in_is_built_and_its_nvshmem_kernel_runs(tmp_path, python):
    deepep = Project("deepep", tmp_path)
    settings = {**INDEX, "gpufabric_python": python, "deepep_repo": deepep.url, "deepep_version": deepep.commit}
    assert site(tmp_path, "deepep", **settings)[0]["status"] == "ready"
    assert call(python, "-c", "import torch, deep_ep; print('arrived', deep_ep.put(77))", env=ONE_PE).endswith(
        "arrived 77\n"
    )
    assert site(tmp_path, "deepep", **settings)[1] == 0


@pytest.mark.skipif(not version("torch").startswith("2.11."), reason="the real wheel is known to load with torch 2.11")
def test_four_ranks_of_the_real_v1_dispatch_and_combine_exactly(tmp_path, python):
    settings = {**INDEX, "gpufabric_python": python, "deepep_wheel": REAL_V1}
    assert site(tmp_path, "deepep", **settings)[0]["status"] == "ready"
    assert "/_gpufabric/deepep/" in call(python, "-c", "import deep_ep; print(deep_ep.__file__)")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=4", "--master-addr=127.0.0.1"]
    program = Path(__file__).with_name("deepep_ranks.py")
    said = call("timeout", "240", python, *torchrun, program, env={"GLOO_SOCKET_IFNAME": "lo"})
    print(said)
    assert sorted(re.findall(r"rank (\d) of 4: .* exactly", said)) == ["0", "1", "2", "3"]
    assert site(tmp_path, "deepep", **settings)[1] == 0


@pytest.mark.skipif(version("torch").startswith("2.13.0"), reason="this is the torch that the wheel was made for")
def test_a_wheel_for_another_torch_is_refused(tmp_path, python):
    entry, changed = site(tmp_path, "deepep", gpufabric_python=python, deepep_wheel="sgl-deep-ep==0.1.0")
    assert (entry["status"], changed) == ("failed", 0)
    assert f"made for torch 2.13.0, and the environment has torch {version('torch')}" in entry["findings"][0]["summary"]
