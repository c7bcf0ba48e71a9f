"""The settings that one run goes by on one node, for the node and for each of its named environments."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._base.finding import Failure
from ...module_utils._base.homes import DEFAULT
from ...module_utils._observation.records import Observation
from .._components.criteria import waivers
from .._config.expressions import expectations
from .._config.settings import SettingError, Settings, words
from .._model.node import Builder
from .._model.run import Run
from .environment_settings import ONLY, chosen_environments, given_for, listed_environments, of_the_node, settings_for
from .planner import bad_setting
from .remembered import recalled
from .selection import asked_and_skipped


@dataclass
class RunSettings:
    node: Settings
    environments: dict[str, Settings] = field(default_factory=dict)
    refused: dict[str, Failure] = field(default_factory=dict)  # environments whose own settings cannot be used
    given: dict[str, Settings] = field(default_factory=dict)  # by environment, without what the node remembers


def run_settings(given: Settings, run: Run, builder: Builder | None, seen: Observation | None = None) -> RunSettings:
    """With seen, what the node has and remembers fills in what was not given. Raises SettingError."""
    undoing, homes = run.operation in ("rollback", "uninstall"), seen.get("homes", {}) if seen else {}
    found = RunSettings({}, given={DEFAULT: given})
    merged = {**given, **(recalled(given, seen) if seen and not undoing else {})}
    listed = listed_environments(merged)
    everything = run.operation == "uninstall" and "auto" in words(given.get("gpufabric_components", "auto"))
    if undoing:  # which needs nothing but the receipts, so it can reach those that the settings have dropped
        only = words(given.get(ONLY, []))
        every = everything or not (listed or "gpufabric_python" in given)
        listed.update({name: None for name in homes if name not in (*listed, DEFAULT) and (name in only or every)})
    found.node = _for_this_run(of_the_node(merged, listed), run, builder)
    asked_and_skipped(found.node)
    waivers(found.node)
    expectations(found.node["gpufabric_expect"])
    # Until the node is seen, a name may be that of an environment which only the node knows.
    patient = not seen and not run.plans_changes
    known = [*listed, *(name for name in words(found.node[ONLY]) if patient and name not in listed)]
    for name in (name for name in chosen_environments(found.node, known) if name in listed):
        try:
            own = found.given[name] = given_for(name, listed[name], given, everything)
            if seen and name in homes and undoing:
                own = {
                    **own,
                    "gpufabric_python": own.get("gpufabric_python") if listed[name] else homes[name]["python"],
                }
            elif seen and name in homes:
                own = {**recalled(own, seen, name), **own}
            found.environments[name] = _for_this_run(settings_for(name, own), run, builder)
        except SettingError as error:
            found.refused[name] = {"finding": bad_setting(error).record()}
    return found


def _for_this_run(settings: Settings, run: Run, builder: Builder | None) -> Settings:
    if run.only:
        settings.update(gpufabric_components=str(run.only), gpufabric_skip=[])
    if run.operation == "prove":  # it tries what is there, whatever the settings would install
        settings["gpufabric_components"] = "none"
    if builder == "only":
        settings["gpufabric_require_gpu"] = False
    return settings
