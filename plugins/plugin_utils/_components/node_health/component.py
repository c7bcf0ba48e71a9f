"""The checks as a program on the node, for schedulers and monitors."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from ....module_utils._checks.registry import FAILED_HARDWARE
from ....module_utils._components.node_health import places
from ....module_utils._components.node_health.places import SERVICE, TIMER, program_path
from ....module_utils._components.node_health.timer import LINK, Observed
from ....module_utils._operations.catalogue import CATALOGUE
from ....module_utils._operations.health.records import HealthSettings
from ....module_utils._runtime.changes import UNITS
from ..._config.settings import SettingError, known_words
from ..._model.component import Component, Inquiry
from ..._model.node import Target
from ..._model.refusals import NotUsable
from ..._model.step import Step
from ..criteria import node_criteria


class NodeHealth(Component):
    name = "node_health"
    names_sources = True
    observes = Observed

    def request(self, inquiry: Inquiry) -> Mapping[str, object] | None:
        return {} if inquiry.settings["node_health_textfile"] else None

    def automatic(self, target: Target) -> bool:
        """Once it is there it follows the settings, or it would go on judging by old ones."""
        return target.configures(self.name) or self.name in target.receipts

    def plan(self, target: Target) -> Step:
        settings = _settings(target)
        files = [str(program_path(target.prefix))]
        step = Step("", {"settings": settings, "code": _code_digest()}, {"files": files}, safe_while_busy=True)
        if settings["textfile"]:
            if not target.facts["os"]["systemd"] or not target.settings["gpufabric_manage_system"]:
                remedy = "Unset node_health_textfile for this node."
                raise NotUsable("its timer needs systemd, and gpufabric_manage_system", remedy)
            files += [str(UNITS / SERVICE), str(UNITS / TIMER)]
            step.evidence["links"] = {str(LINK): str(UNITS / TIMER)}
            step.drift = "" if target.observed(self.name, Observed)["timer_runs"] else f"{TIMER} does not run"
        return step


def _settings(target: Target) -> HealthSettings:
    given = target.settings
    fail_on = known_words("node_health_fail_on", given["node_health_fail_on"], ["hardware", "all", "none", *CATALOGUE])
    if (textfile := given["node_health_textfile"]) and not textfile.endswith(".prom"):
        raise SettingError(f"node_health_textfile must be a file whose name ends in .prom, not {textfile!r}")
    on_host = not given["gpufabric_container"]  # with one, these paths are the container's
    return {
        "prefix": target.prefix,
        "target": {
            "python": given["gpufabric_python"] if on_host else None,
            "cuda_home": given["gpufabric_cuda_home"] if on_host else None,
            "rocm_home": given["gpufabric_rocm_home"] if on_host else None,
            "components": {},
        },
        "criteria": node_criteria(given, {}),
        "event_hours": given["gpufabric_event_hours"],
        "fail_on": sorted({*fail_on, *(FAILED_HARDWARE if "hardware" in fail_on else ())}),
        "timeout": given["node_health_timeout"],
        "drain": given["node_health_drain"],
        "scontrol": given["node_health_scontrol"],
        "textfile": textfile,
        "environments": list(given["gpufabric_environments"]),
    }


@cache
def _code_digest() -> str:
    """So that a release with other checks brings them to the nodes."""
    folder = Path(places.__file__).parents[2]  # module_utils
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))).hexdigest()
