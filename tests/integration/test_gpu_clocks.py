"""The module gpu_clocks against the simulated NVML."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.lab.cache import cuda_toolkit
from support.lab.machines import B200_PAIR, BUSY_PAIR, H100_PAIR
from support.lab.sim.build import build_libraries
from support.lab.sim.clocks import HOPPER_AT_MAX, Clocks, parse_clocks, setter_calls
from support.lab.sim.config import write_config

ROOT = Path(__file__).parents[2]
# Files of the test's own stand for the boot id and for the driver's entry in sysfs.
PROGRAM = """
import json, pathlib, sys
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gpu_clocks import ensure, state
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
state.BOOT_ID, state.DRIVER_FILE = pathlib.Path("boot_id"), "driver"
context, check, options = json.loads(sys.argv[1])
try:
    print(json.dumps(ensure.ensure_clocks(Context(context, check), at_boot=None, **options)))
except Problem as problem:
    print(json.dumps(problem.finding.record()))
"""


class Simulator:
    def __init__(self, libraries, folder):
        self.folder = folder
        self.env = {**os.environ, "LD_LIBRARY_PATH": str(libraries), "PYTHONPATH": str(ROOT / "collections")}
        for name in ("config", "log", "state"):
            self.env[f"SIMGPU_{name.upper()}"] = str(folder / name)
            (folder / name).touch()
        (folder / "driver").touch()

    def ensure(self, machine=H100_PAIR, check=False, allow_busy=False, **options):
        write_config(machine, self.folder / "config")
        (self.folder / "log").write_text("")
        context = {"prefix": str(self.folder / "prefix"), "allow_busy": allow_busy}
        request = json.dumps([context, check, {"persistence": True, "graphics": "max", "memory": "max", **options}])
        argv = [sys.executable, "-c", PROGRAM, request]
        return json.loads(subprocess.check_output(argv, env=self.env, cwd=self.folder, timeout=120))

    @property
    def clocks(self):
        return parse_clocks((self.folder / "state").read_text())

    @property
    def setters(self):
        """Of the last run."""
        return setter_calls((self.folder / "log").read_text())


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    out = tmp_path_factory.mktemp("simgpu")
    build_libraries(cuda_toolkit() / "include", out)
    return out


@pytest.fixture
def sim(libraries, tmp_path):
    return Simulator(libraries, tmp_path)


def first_gpu(**fields):
    return replace(H100_PAIR, gpus=(replace(H100_PAIR.gpus[0], **fields), H100_PAIR.gpus[1]))


def findings(result):
    return {finding["id"]: (finding["severity"], finding["evidence"]) for finding in result["findings"]}


LOCKS_ONLY = replace(H100_PAIR, no_application_clocks=True)
NOT_SET = "clocks_unsupported"


@pytest.mark.parametrize(
    ("machine", "options", "clocks", "found"),
    [
        (H100_PAIR, {}, [HOPPER_AT_MAX] * 2, {}),
        (B200_PAIR, {"graphics": " 1410 MHz", "memory": "1593"}, [Clocks(1, 1410, 1593, 1410, 1593)] * 2, {}),
        (B200_PAIR, {"graphics": "keep", "memory": "keep"}, [Clocks(1)] * 2, {}),
        (LOCKS_ONLY, {"memory": "1593"}, [Clocks(1, 1980)] * 2, {NOT_SET: ("warning", "GPU 0, 1")}),
        (first_gpu(arch="sm_60"), {}, [Clocks(1, 0, 0, 1980, 2619), HOPPER_AT_MAX], {}),
        (first_gpu(mig=True), {}, [Clocks(1), HOPPER_AT_MAX], {"clocks_mig": ("info", "GPU 0")}),
        (first_gpu(fixed_clocks=True), {}, [Clocks(1), HOPPER_AT_MAX], {NOT_SET: ("info", "GPU 0")}),
    ],
)
def test_check_apply_again(sim, machine, options, clocks, found):
    assert sim.ensure(machine, check=True, **options)["changed"]
    assert (sim.setters, (sim.folder / "prefix").exists()) == ([], False)
    first = sim.ensure(machine, **options)
    assert (first["changed"], sim.clocks, findings(first)) == (True, clocks, found)
    again = sim.ensure(machine, **options)
    assert (again["changed"], sim.setters, findings(again)) == (False, [], found)


@pytest.mark.parametrize("machine", [B200_PAIR, replace(B200_PAIR, coherent_memory=True)], ids=["x86", "grace"])
def test_back_to_the_default(sim, machine):
    sim.ensure(machine)
    default = {"persistence": False, "graphics": "default", "memory": "default"}
    assert (sim.ensure(machine, **default).get("changed"), sim.clocks) == (True, [Clocks()] * 2)
    assert (sim.ensure(machine, **default)["changed"], sim.setters) == (False, [])


def test_a_busy_node_is_refused_only_when_something_would_change(sim):
    assert (sim.ensure(BUSY_PAIR)["id"], sim.setters) == ("deferred", [])
    assert sim.ensure(BUSY_PAIR, allow_busy=True)["changed"]
    assert sim.ensure(BUSY_PAIR)["changed"] is False


def test_missing_permission_is_a_warning_and_is_tried_again(sim):
    denied = sim.ensure(replace(H100_PAIR, clocks_denied=True))
    assert (denied["changed"], findings(denied)) == (False, {"clocks_not_permitted": ("warning", "GPU 0, 1")})
    assert (findings(sim.ensure()), sim.clocks) == ({}, [HOPPER_AT_MAX] * 2)


@pytest.mark.parametrize("renewed", ["boot_id", "driver"])
def test_a_reboot_or_a_driver_reload_ends_the_record(sim, renewed):
    sim.ensure(LOCKS_ONLY)
    (sim.folder / "state").write_text("1 0 0 0 0\n" * 2)
    (sim.folder / "new").write_text("new")
    (sim.folder / "new").replace(sim.folder / renewed)
    assert (sim.ensure(LOCKS_ONLY)["changed"], sim.clocks) == (True, [Clocks(1, 1980)] * 2)


def test_a_clock_that_is_not_offered_changes_nothing(sim):
    assert (sim.ensure(graphics="1400")["evidence"], sim.setters) == ("the nearest on GPU 0: 1395 and 1410 MHz", [])


def test_a_crash_in_the_driver_is_explained(sim):
    result = sim.ensure(replace(H100_PAIR, crash_in="nvmlDeviceSetGpuLockedClocks"))
    assert result["id"] == "clocks_failed"
    assert "GPU 1: the process died of signal 11" in result["evidence"]
