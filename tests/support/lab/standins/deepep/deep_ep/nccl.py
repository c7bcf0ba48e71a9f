from pathlib import Path


def require_one_nccl():
    """deep_ep/__init__.py of releases 2.1.0 and 2.5.0 refuses a process that has loaded two."""
    loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libnccl" in line}
    assert len(loaded) == 1, f"Duplicate NCCL runtime found: {sorted(loaded)}"
