"""Read what the simulated NVML holds of the clocks, and which setters it has seen."""

from typing import NamedTuple

STATE = "/run/simgpu.state"  # or SIMGPU_STATE; missing until a setter has succeeded
LOG = "/var/log/simgpu.log"  # or SIMGPU_LOG


class Clocks(NamedTuple):
    """In MHz; 0 is not set."""

    persistence: int = 0
    graphics_lock: int = 0
    memory_lock: int = 0
    application_graphics: int = 0
    application_memory: int = 0


HOPPER_AT_MAX = Clocks(1, 1980, 0, 1980, 2619)


def parse_clocks(state):
    return [Clocks(*map(int, line.split())) for line in state.splitlines()]


def setter_calls(log):
    return [word for word in log.split() if word.startswith(("nvmlDeviceSet", "nvmlDeviceReset"))]
