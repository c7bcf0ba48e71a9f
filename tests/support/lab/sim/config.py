"""Write a Machine in the form that machine.c reads: one setting a line."""

from pathlib import Path

from support.lab.machine import Machine

NUMBERS = ("pcie_peer_access", "exclusive_mode", "cuinit_error", "nvml_error", "ipc_broken")
NUMBERS += ("clocks_denied", "no_application_clocks", "no_legacy_ipc", "clique", "fabric_stuck", "fabric_error")
NUMBERS += ("nvlinks", "coherent_memory")
NUMBERS += ("multicast_error",)
WORDS = ("interconnect", "driver_version", "driver_cuda", "compat_cuda", "hang_in", "crash_in")
PAIRS = ("jobs", "missing_pairs", "dropped_writes", "faulting_pairs", "hanging_pairs")
HEALTH = ("nvlinks_down", "uncorrected_errors", "remap_pending", "remap_failed", "recovery_action")


def write_config(machine: Machine, path: Path) -> None:
    lines = [f"{key} {int(getattr(machine, key))}" for key in NUMBERS]
    lines += [f"{key} {getattr(machine, key)}" for key in WORDS if getattr(machine, key)]
    lines += [f"{key} {first} {second}" for key in PAIRS for first, second in getattr(machine, key)]
    lines += [
        f"gpu {gpu.pci} {gpu.arch} {int(gpu.mig)} {int(gpu.lost)} {int(gpu.fixed_clocks)} {gpu.name}"
        for gpu in machine.gpus
    ]
    lines += [f"{key} {index} {int(getattr(gpu, key))}" for key in HEALTH for index, gpu in enumerate(machine.gpus)]
    path.write_text("\n".join(lines) + "\n")
