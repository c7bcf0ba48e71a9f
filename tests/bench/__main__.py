"""make bench and make bench-gpu. docs/reference/performance.md has the method."""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path

from bench.figure import table

RESULTS = Path(__file__).parents[2] / "build/bench.json"
# The rows of each module's measure(). A module is imported only when one is picked: a GPU machine has no lab.
ROWS = {
    "controller": ("controller_time_10x", "controller_memory_10x", "controller_mb_10000"),
    "ansible_floor": ("ansible_task_ms",),
    "artifact": ("artifact_memory",),
    "health": ("health_seconds",),
    "explain": ("explain_vs_grep", "explain_memory_mb"),
    "lab_fleet": (
        *("converged_modules", "converged_vs_ping_1", "converged_vs_ping_32"),
        *("compile_vs_every_node", "playbook_time_4x", "first_run_seconds", "first_run_tasks"),
    ),
}
# Minutes each, so only by name.
SLOW_ROWS = {"slow_builds": ("first_run_vs_longest_build",), "patched_build": ("patched_vs_first_build",)}
GPU_ROWS = {"probe": ("probe_vs_compile",), "prove": ("prove_seconds_over_torchrun",)}


def save(figure):
    """Beside the figures of earlier runs, so that make bench and make bench-gpu fill one file."""
    earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps({**earlier, figure.name: round(figure.value, 4)}, indent=1) + "\n")


def pick(names, words):
    return [name for name in names if not words or any(word in name for word in words)]


def main():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="the rows that need a real GPU")
    parser.add_argument("-k", default="", help="only rows whose names have one of these words")
    options = parser.parse_args()
    words = options.k.replace(",", " ").split()
    rows = GPU_ROWS if options.gpu else {**ROWS, **(SLOW_ROWS if words else {})}
    names = [name for own in rows.values() for name in own]
    if unknown := [word for word in words if not pick(names, [word])]:
        parser.error(f"no row has {unknown[0]!r} in its name: choose from {', '.join(names)}")
    figures, started = [], time.monotonic()
    for module, own in rows.items():
        wanted = pick(own, words)
        for figure in importlib.import_module(f"bench.{module}").measure(wanted) if wanted else ():
            print(f"{time.monotonic() - started:4.0f} s  {figure.name}: {figure.value:.3f}", flush=True)
            save(figure)
            figures.append(figure)
    print(f"\n{table(figures)}\n\nWritten to {RESULTS}")
    return any(figure.missed for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
