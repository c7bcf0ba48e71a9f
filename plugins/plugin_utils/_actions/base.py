"""What the action plugins share."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._base.finding import Finding, garbled
from ...module_utils._base.secrets import mask, pack_secrets
from ...module_utils._components.ssh_mesh.roster import active
from .._config.host_pattern import target_pattern
from .._config.settings import SettingError, given_settings, resolve, secrets_in, specification
from .._model.component import GARBLED
from .._operations.reboots import due_for_reboot
from .._planning.instructions import observe_request
from .._planning.planner import NodePlan, plan_fleet
from .._report.build import ALWAYS_BAD, RECORDS, build_report, timestamp
from .._report.files import save_report
from .._report.scope import SCOPE_SETTINGS, fleet_scope
from .._store.resolver import Resolver
from .._store.rosters import Rosters
from .._store.state import FleetState, HostState, run_folder
from .answers import read_answer
from .collector import collector_paused

NOT_OBSERVED = {"finding": Finding("unreachable", "error", "the node did not take part in the run").record()}


class Action(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.state = HostState(self.variables["inventory_hostname"])
        try:
            return {"changed": False, **self.act()}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def act(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def mode(self) -> str:
        if self.variables.get("_gpufabric_fabric"):
            return "fabric"
        return "verify" if self.variables.get("_gpufabric_verify") else "check" if self._task.check_mode else "apply"

    def given(self) -> dict[str, Any]:
        return given_settings(self.variables, self._templar.template)

    def targets(self, ignore_limits: bool = False) -> list[str]:
        inventory = self._task.get_variable_manager()._inventory
        pattern = target_pattern(self.variables, self._templar.template)
        return [host.name for host in inventory.get_hosts(pattern, ignore_limits, ignore_restrictions=True)]

    def report_folder(self) -> Path:
        folder = self._templar.template(self.variables.get("gpufabric_report_dir"))
        return Path(os.path.expanduser(folder or specification()["gpufabric_report_dir"]["default"]))

    @property
    def rosters(self) -> Rosters:
        return Rosters(run_folder() / "rosters")

    def observe(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Like ask, for the module observe. A roster in the answer is kept apart, since all nodes have the same."""
        names = [self._connection.get_option("host")] if self._connection.has_option("host") else []
        names = [str(name) for name in (*names, self.variables["inventory_hostname"])]
        reply = self.ask("observe", observe_request(settings, names, self.rosters.known()))
        with contextlib.suppress(*GARBLED):
            if isinstance(roster := reply["answer"]["components"]["ssh_mesh"].pop("roster"), dict):
                self.rosters.put(roster)
        return reply

    def resolver(self) -> Resolver:
        return Resolver(FleetState().read("resolved"), lambda: pack_secrets(secrets_in(self.given())), self.rosters)

    def busy(self) -> dict[str, Any]:
        """Ask the node now. One that does not answer may be busy."""
        probes = self.state.read("orders")["probes"]
        reply = self.ask("verify", {**probes, "peers": None, "verbs": False, "logins": None})
        return reply.get("answer", {}).get("busy") or {"state": None, "reasons": ["it did not answer"]}

    def ask(self, module: str, request: dict[str, Any]) -> dict[str, Any]:
        """Run a read-only module, and return {"answer": ...} or {"finding": ...}. One bad node stops nothing."""
        try:
            result = self._execute_module(
                f"gpufabric.stack.internal.{module}", {"request": request}, task_vars=self.variables
            )
        except AnsibleConnectionFailure as error:
            remedy = "Check that the node is up and that you can log in to it with ssh."
            finding = Finding("unreachable", "error", "the node cannot be reached", str(error).strip(), remedy)
            return {"finding": finding.record()}
        except AnsibleError as error:
            result = {"failed": True, "msg": str(error)}
        if result.get("failed"):
            remedy = "Check that the node has Python 3.8 or later and that sudo works (-K asks for its password)."
            finding = Finding("module_failed", "error", "the node could not be read", failure_text(result), remedy)
            return {"finding": finding.record()}
        try:
            return {"answer": read_answer(result["answer"])}
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            return {"finding": garbled(error).record()}


class FleetAction(Action):
    """Runs once, on the controller, for every host of the play."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        with collector_paused():
            return super().run(tmp, task_vars)

    @property
    def hosts(self) -> dict[str, HostState]:
        if self.variables.get("_gpufabric_batch"):
            states = {name: HostState(name) for name in self.variables["ansible_play_batch"]}
            return {name: state for name, state in states.items() if "rollout" not in state.read("failures")}
        return {name: HostState(name) for name in self.variables["ansible_play_hosts_all"]}

    def plan(self, applying: bool, anew: bool = False, as_idle: Collection[str] = ()) -> dict[str, NodePlan]:
        """anew starts a run; its later plans reuse the answers about files and tags that the first one got."""
        if anew:
            FleetState().clear()
        resolver = self.resolver()
        observations = {name: state.read("observed") or NOT_OBSERVED for name, state in self.hosts.items()}
        for name in as_idle:
            observations[name]["settings"]["gpufabric_allow_busy"] = True
        plans = plan_fleet(observations, applying, resolver)
        FleetState().write("resolved", resolver.known)
        return plans

    def scope_settings(self) -> dict[str, Any]:
        return resolve({name: value for name, value in self.given().items() if name in SCOPE_SETTINGS})

    def scope(self, plans: dict[str, NodePlan]) -> dict[str, Any] | None:
        if self.variables.get("_gpufabric_alone"):
            return None
        everyone = self.targets(ignore_limits=True)
        held = Counter(
            str((plan.node.seen["components"].get("ssh_mesh") or {}).get("roster_digest"))
            for plan in plans.values()
            if plan.node
        )
        in_mesh = len(active(self.rosters.get(held.most_common(1)[0][0]))) if held else 0
        nodes = len(plans.keys() & set(everyone))
        return fleet_scope(nodes, len(everyone), in_mesh, self.scope_settings(), "awx_job_id" in self.variables)

    def note_reboots(self, plans: dict[str, NodePlan]) -> None:
        asked = bool(self.variables.get("_gpufabric_reboot"))
        if not self._task.check_mode and (asked or self.mode == "apply"):
            others = [name for name in FleetState().read("reboots").get("hosts", ()) if name not in plans]
            FleetState().write("reboots", {"hosts": others + due_for_reboot(plans, asked)})

    def report(self, plans: dict[str, NodePlan], mode: str) -> tuple[dict[str, Any], str | None]:
        """The report, and the path that it was written to."""
        records = {}
        for name, state in self.hosts.items():
            records[name] = {record: state.read(record) for record in RECORDS}
            records[name]["fail_on"] = state.read("policy").get("fail_on", ALWAYS_BAD)
        report = build_report(plans, records, mode, timestamp())
        report.update(fabric=FleetState().read("fabric") or None, scope=self.scope(plans))
        given, folder = self.given(), self.report_folder()
        # A role in the user's own playbook leaves no files unasked.
        if self.variables.get("_gpufabric_alone") and "gpufabric_report_dir" not in given:
            return report, None
        try:
            return report, str(save_report(report, folder, given.get("gpufabric_compare_with")).absolute())
        except OSError as error:
            raise AnsibleActionFail(f"{folder} cannot be written: {error}. Set gpufabric_report_dir.") from error
        except SettingError as error:
            raise AnsibleActionFail(f"gpufabric_compare_with: {error}") from error


def failure_text(result: dict[str, Any]) -> str:
    parts = (str(result.get(key) or "").strip() for key in ("msg", "module_stderr", "stderr"))
    return mask("\n".join(part[-1000:] for part in parts if part))


def displayable(lines: list[str]) -> str | list[str]:
    """One block where results are shown as YAML; a list where JSON would put a block on a single line."""
    try:
        as_yaml = constants.config.get_config_value("result_format", plugin_type="callback", plugin_name="default")
    except AnsibleError:
        as_yaml = None
    return "\n".join(lines).strip() if as_yaml == "yaml" else lines
