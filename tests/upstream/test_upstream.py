"""The real, pinned sources: bundled through a gateway, then installed on a bare node without one."""

import os

import pytest
from support.lab import play
from support.lab.gateway import gateway
from support.lab.lab import Lab
from support.lab.sandbox import SERVER

pytestmark = pytest.mark.skipif(
    not os.environ.get("GPUFABRIC_UPSTREAM"), reason="it reaches the internet; make test-upstream runs it"
)

LONGEST_BUILD = 4 * 3600
# The Debian release, and the settings. pplx needs a newer Python than Debian 12 has.
CASES = {
    "deepep": ("12", {"gpufabric_components": "rdma,deepep"}),
    "gdrcopy": ("12", {"gpufabric_components": "gdrcopy"}),
    "mscclpp": ("12", {"gpufabric_components": "mscclpp"}),
    "nvshmem": ("12", {"gpufabric_components": "nvshmem", "nvshmem_from": "source"}),
    "pplx": ("13", {"gpufabric_components": "pplx"}),
}


@pytest.mark.parametrize("case", CASES)
def test_real_source_builds_and_installs_from_a_bundle(case, monkeypatch):
    monkeypatch.setattr(play, "PLAY_SECONDS", 2 * LONGEST_BUILD)
    release, chosen = CASES[case]
    with Lab() as lab:
        online, bare = lab.add("online", release=release), lab.add("bare", release=release)
        wanted = {**chosen, "gpufabric_bundle": lab.folder / "bundle", "gpufabric_build_timeout": LONGEST_BUILD}
        with gateway(lab) as proxy:
            # OS packages still come from the lab's repository.
            connected = {**wanted, "gpufabric_proxy": proxy, "gpufabric_no_proxy": SERVER}
            lab.play("playbooks/bundle.yml", nodes=[online], settings=connected, stream=True).succeeded()
        (lab.folder / f"www/debian{release}").unlink()

        first = lab.play("site.yml", nodes=[bare], settings=wanted, stream=True).succeeded()
        assert first.states(bare)[case] == "applied"
        assert lab.play("site.yml", nodes=[bare], settings=wanted).succeeded().changed == 0
