"""The packages, files, services and ports that a step would change. Most of it follows from the step's evidence."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._observation.records import Outlook
from ...module_utils._operations.outlook import Question, text_digest
from ...module_utils._receipts.records import Evidence
from ...module_utils._runtime.changes import UNITS
from .._model.effects import Effects
from .._model.forecast import Footprint

_UNITS = f"{UNITS}/"


def question_for(evidence: Evidence, effects: Effects, in_container: bool) -> Question:
    texts, links, releases = evidence.get("texts", {}), evidence.get("links", {}), evidence.get("releases", [])
    paths = [*releases, *texts, *evidence.get("files", []), *links, *effects.files]
    packages: Mapping[str, str] = dict.fromkeys(evidence.get("packages", []), "")
    return {
        "in_container": in_container,
        "uid": evidence.get("uid"),
        "packages": {**packages, **effects.packages},
        "paths": list(dict.fromkeys(paths)),
        "digests": {path: text_digest(text) for path, text in texts.items()},
        "links": links,
        "releases": releases,
        "daemons": evidence.get("daemons", {}),
        "modules": [*evidence.get("modules", []), *evidence.get("dkms", [])],
    }


def footprint(question: Question, outlook: Outlook | None, ports: list[int]) -> Footprint:
    """Without the node's answer, all of it may change. The answer only picks from what was asked."""
    lacking = outlook["packages"] if outlook else question["packages"]
    absent, in_place = (outlook["absent"], outlook["in_place"]) if outlook else ([], [])
    paths = [path for path in question["paths"] if path not in in_place]
    known = {*question["digests"], *question["links"], *question["releases"]} if outlook else set()
    differing = [path for path in paths if path in absent or path in known]
    # A unit is enabled by a link in a folder beside it. That is told as the service, and not as a file.
    enabling = [path for path in question["links"] if path.startswith(_UNITS)]
    units = [path.rpartition("/")[2] for path in enabling if path in paths]
    stopped = [name for pid_file, name in question["daemons"].items() if pid_file not in in_place]
    files = [path for path in paths if path not in enabling]
    return {
        "packages": [name for name in question["packages"] if name in lacking],
        "creates": [path for path in files if path in absent],
        "changes": [path for path in files if path in differing and path not in absent],
        "may_change": [path for path in files if path not in differing],
        "services": units or stopped,
        "modules": [name for name in question["modules"] if name not in in_place],
        "ports": ports,
    }
