"""Whether pip has changed torch's NVSHMEM under what was built against it. The plan must not follow that."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._base.finding import Finding
from ..._config.settings import words
from ..._config.versions import is_specifier, satisfies
from ..._model.node import Target


def torchs_copy_findings(target: Target) -> Iterator[Finding]:
    receipt, python = target.receipts.get("nvshmem"), target.facts["python"]
    if not (receipt and python and python["torch"]) or target.future_python:
        return
    # A receipt of the first release does not say where its copy came from.
    if not receipt.get("inputs", {}).get("release", "-torch").endswith("-torch"):
        return
    found, torch = python["nvshmem"], python["torch"]
    for project, pin in torch["requires"].items():
        if not project.startswith("nvidia-nvshmem-") or not is_specifier(pin):
            continue
        restore = f"{python['executable']} -m pip install --no-deps '{project}{pin}' as {python['owner']}"
        needs = f"torch {torch['version']} requires {project}{pin}"
        if not found and "python.nvshmem" not in target.facts["unknown"]:
            yield Finding("nvshmem_removed", "error", f"the environment has lost {project}", needs, f"Run {restore}.")
        elif found and found["version"] != receipt["version"] and not satisfies(found["version"], pin):
            if target.settings["nvshmem_version"] == found["version"] or words(target.settings["gpufabric_rebuild"]):
                continue
            summary = (
                f"the environment's NVSHMEM is now {found['version']}, and the stack was built for {receipt['version']}"
            )
            remedy = f"Run {restore}. To keep the new one and build again, set nvshmem_version={found['version']}."
            yield Finding("nvshmem_replaced", "error", summary, needs, remedy)
