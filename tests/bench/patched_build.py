"""Real DeepEP V2.5, built and then built again with a patch to its Python."""

import re

from bench.figure import ratio
from support.lab.building import add_node_for_real_deepep, evaluate, real_deepep_settings
from support.lab.lab import Lab

PATCH = "--- /dev/null\n+++ b/deep_ep/patched.py\n@@ -0,0 +1 @@\n+PATCHED = True\n"


def measure(_wanted):
    with Lab() as lab:
        node, wanted = add_node_for_real_deepep(lab, "gpu01"), real_deepep_settings(lab)
        first = _build_seconds(lab, wanted)
        (lab.folder / "python.patch").write_text(PATCH)
        patched = _build_seconds(lab, {**wanted, "deepep_patches": [lab.folder / "python.patch"]})
        assert evaluate(node, "deep_ep.patched", "deep_ep.patched.PATCHED") == "True"
        yield ratio("patched_vs_first_build", patched, first, "s", target=0.2)


def _build_seconds(lab, wanted):
    [seconds] = re.findall(r"deepep-\w+: (\d+) s: done", lab.play("site.yml", settings=wanted).succeeded().output)
    return int(seconds)
