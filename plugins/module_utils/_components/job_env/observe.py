"""What the node's jobs get today."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TypedDict

from ..._base.files import read_text
from ..._base.sysroot import Sysroot, first_match
from ..._facts.busy import SLURM_FOLDERS
from ..._facts.host_health import NIC_MAPPING
from ..._facts.observer import Place
from .places import written


class _Launchers(TypedDict, total=False):
    runner: str | None  # the text of gpufabric-run
    hca_list: str | None  # that env.sh exports


class Observed(_Launchers):
    maps_nics: bool
    prolog_with_pyxis: str | None
    slurmd_memlock: str | None


def observe(place: Place) -> Observed:
    observed = observe_job_env(Sysroot(), place.prefix, under_slurm=place.facts["scheduler"] == "slurm")
    observed["runner"] = read_text(written(place.prefix)[2])
    return observed


def observe_job_env(root: Sysroot, prefix: str, under_slurm: bool = True) -> Observed:
    environment, prolog = map(str, written(prefix)[:2])
    return {
        "maps_nics": f"export {NIC_MAPPING}=1 " in (root.text(environment) or ""),
        "hca_list": first_match(r"\bexport NCCL_IB_HCA=(=[\w:,.-]{1,2000}) ", root.text(environment)),
        "prolog_with_pyxis": _prolog_with_pyxis(root, prolog),
        "slurmd_memlock": slurmd_memlock(root) if under_slurm else None,
    }


def _prolog_with_pyxis(root: Sysroot, prolog: str) -> str | None:
    """The slurm.conf that has our prolog run in containers, unless enroot mounts something of ours into them."""

    def has(pattern: str, paths: list[str]) -> bool:
        return any(re.search(rf"(?im)^[^#\n]*{pattern}", root.text(path) or "") for path in paths)

    def inside(folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in root.names(folder) or ()]

    for folder in SLURM_FOLDERS:
        if has(rf"\bTaskProlog *= *\W?{re.escape(prolog)}", [f"{folder}/slurm.conf"]):
            stack = [f"{folder}/plugstack.conf", *inside(f"{SLURM_FOLDERS[0]}/plugstack.conf.d")]
            mounted = has(re.escape(str(Path(prolog).parents[1])), inside("/etc/enroot/mounts.d"))
            return f"{folder}/slurm.conf" if has("spank_pyxis", stack) and not mounted else None
    return None


def slurmd_memlock(root: Sysroot) -> str | None:
    """The hard limit that Slurm's jobs inherit."""
    pids = (pid for pid in root.names("/proc") or () if pid.isdigit() and root.text(f"/proc/{pid}/comm") == "slurmd")
    return next(
        (first_match(r"^Max locked memory +\S+ +(\S+)", root.text(f"/proc/{pid}/limits")) for pid in pids), None
    )
