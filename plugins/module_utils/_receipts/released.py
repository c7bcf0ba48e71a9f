"""What the receipts of earlier releases do not say, worked out from how those releases named things.

Such receipts stay on converged nodes for good. A new component needs nothing here.
"""

from __future__ import annotations

import re
from pathlib import Path

from .._build.store import local_store
from .records import BuiltFor, Generation
from .stored import stored_receipts

MAY_BE_LINKED = ("nvshmem",)  # where built_for cannot be worked out
_MAY_LINK = ("deepep", "pplx")
_IN_ENVIRONMENT = (*_MAY_LINK, "mscclpp", "aiter", "sglang_rocm", "extras")
_ARTIFACT = re.compile(r"[a-z_]+-[0-9a-f]{20}")


def artifact(component: str, receipt: Generation) -> str | None:
    evidence = receipt["evidence"]
    if component == "gdrcopy":  # its one text is the marker, which names the artifact
        return next((text.strip() for text in evidence.get("texts", {}).values()), None)
    return next(map(artifact_of, evidence.get("releases", ())), None)


def artifact_of(folder: str) -> str | None:
    """For a wheel's folder whose receipt does not tell, or is gone: its name starts with its artifact's."""
    found = _ARTIFACT.match(Path(folder).name)
    return found[0] if found else None


def is_named_after(folder: str, artifact_name: str) -> bool:
    """Likewise, and NVSHMEM's folders end as their artifacts do."""
    return artifact_of(folder) == artifact_name or folder[-8:] == artifact_name[-8:]


def built_for(prefix: str, component: str, receipt: Generation) -> BuiltFor | None:
    """From the inputs of its build. None when those are gone."""
    name = artifact(component, receipt)
    record = local_store(prefix).record(name) if name else None
    inputs = record.get("inputs") if record else None
    platform = (inputs.get("platform") if isinstance(inputs, dict) else None) or {}
    if not platform and component in _MAY_LINK:
        return None
    return {"torch": (platform.get("python") or [None, None])[1], "nvshmem_path": platform.get("nvshmem")}


def python_of(home: str) -> str | None:
    return next(iter(_python_paths(home)), None)


def users_python(home: str) -> str | None:
    """The gpufabric_python of the install. Of gpufabric's own environment, the evidence names torch too."""
    paths = _python_paths(home)
    return paths[0] if len(paths) == 1 else None


def _python_paths(home: str) -> list[str]:
    receipt = stored_receipts(home).get("python_env")
    return receipt["evidence"].get("paths", []) if receipt else []


def needs(component: str, linked: list[str]) -> list[str]:
    return ["python_env", *linked] if component in _IN_ENVIRONMENT else []
