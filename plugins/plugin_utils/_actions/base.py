"""What the action plugins share."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._base.finding import Failure, Finding, garbled
from ...module_utils._base.homes import DEFAULT
from ...module_utils._base.problem import Problem
from ...module_utils._base.secrets import mask, pack_secrets
from ...module_utils._facts.records import Busy
from ...module_utils._observation.records import Probes
from .._components.registry import COMPONENTS
from .._config.host_pattern import target_pattern
from .._config.settings import SettingError, Settings, given_settings, resolve, secrets_in
from .._model import run
from .._model.component import Inquiry
from .._model.history import Inspection
from .._model.instructions import Instructions
from .._model.node import Builder
from .._model.plan import NodePlan
from .._model.report import FleetScope, Report
from .._model.run import Run
from .._model.validation import Malformed
from .._operations.reboots import due_for_reboot
from .._planning.arrival import observe_request, read_observation, read_probes, set_shared_parts_aside
from .._planning.environments import inspections_of
from .._planning.planner import internal_error, plan_fleet
from .._planning.turns import schedule
from .._report.build import build_report, timestamp
from .._report.files import report_folder, save_report
from .._report.proofs import all_proofs
from .._report.scope import SCOPE_SETTINGS, fleet_scope
from .._store.documents import Documents
from .._store.resolver import Resolver
from .._store.state import FleetState, HostState, read_histories, read_inspections, run_folder
from .answers import read_answer
from .bytecode import bytecode_kept
from .collector import collector_paused
from .steps import state_key

_PYTHON = "discovered_interpreter_python"


class Action(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.state = HostState(state_key(self.variables))
        try:
            with bytecode_kept():  # for what is imported late
                return {"changed": False, **self._outcome()}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def act(self) -> Mapping[str, object]:
        raise NotImplementedError

    def _outcome(self) -> Mapping[str, object]:
        try:
            return self.act()
        except Problem as problem:
            return _failed(problem.finding)
        except (AnsibleError, OSError):
            raise
        except Exception as error:
            finding = internal_error(error)
            self.state.note_crash(finding)
            return _failed(finding)

    @cached_property
    def this_run(self) -> Run:
        return Run(
            **self._templar.template(self.variables.get(run.VARIABLE, {})), check_mode=bool(self._task.check_mode)
        )

    def given(self) -> Settings:
        return given_settings(self.variables, self._templar.template)

    def targets(self, ignore_limits: bool = False) -> list[str]:
        inventory = self._task.get_variable_manager()._inventory
        pattern = target_pattern(self.variables, self._templar.template)
        return [host.name for host in inventory.get_hosts(pattern, ignore_limits, ignore_restrictions=True)]

    def report_folder(self) -> Path:
        folder = self._templar.template(self.variables.get("gpufabric_report_dir"))
        return report_folder(folder)

    @property
    def documents(self) -> Documents:
        return Documents(run_folder() / "documents")

    def resolver(self) -> Resolver:
        return Resolver(FleetState().read("resolved"), lambda: pack_secrets(secrets_in(self.given())), self.documents)

    def host_names(self) -> list[str]:
        """By which the controller reaches the node."""
        names = [self._connection.get_option("host")] if self._connection.has_option("host") else []
        return [str(name) for name in (*names, self.variables["inventory_hostname"])]

    def inspect(
        self, settings: Settings, builder: Builder | None, environments: Mapping[str, Settings]
    ) -> Mapping[str, Inspection | Failure]:
        """Run the module observe. The node itself is under `default`."""
        inquiry = Inquiry(settings, self.host_names(), self.documents)
        request = observe_request(inquiry, bool(self._task.check_mode), environments)
        reply = self.ask("observe", request)
        if "finding" in reply:
            return {DEFAULT: {"finding": reply["finding"]}}
        try:
            observation = read_observation(reply["answer"], request)
        except Malformed as fault:
            return {DEFAULT: {"finding": garbled(fault).record()}}
        set_shared_parts_aside(observation, self.documents)
        if settings["gpufabric_accept_hardware"]:
            observation["hardware"] = {"known": None, "damaged": False}
        return inspections_of({"settings": settings, "observation": observation, "builder": builder}, environments)

    def look_again(self) -> None:
        """With the settings of the last look that the node answered."""
        before = self.state.inspections()
        if "finding" in before[DEFAULT]:
            before = self.state.read("answered") or before
        if "finding" not in (node := before[DEFAULT]):
            named = {name: one for name, one in before.items() if name != DEFAULT}
            settings = {name: one["settings"] for name, one in named.items() if "finding" not in one}
            refused = {name: one for name, one in named.items() if "finding" in one}
            seen = self.inspect(node["settings"], node["builder"], settings)
            if "finding" in seen[DEFAULT]:
                self.state.write("answered", before)
            self.state.keep({**seen, **refused})

    def probe(self, request: Mapping[str, object], named: Collection[str] = ()) -> Probes | Failure:
        """Run the module verify."""
        reply = self.ask("verify", request)
        try:
            return {"finding": reply["finding"]} if "finding" in reply else read_probes(reply["answer"], named)
        except Malformed as fault:
            return {"finding": garbled(fault).record()}

    def probe_all(self, requests: Mapping[str, Mapping[str, object]]) -> dict[str, Probes | Failure]:
        """The node and its environments in one module. They all go by the node's probe of its GPUs."""
        named = {name: request for name, request in requests.items() if name != DEFAULT}
        whole = self.probe({**requests[DEFAULT], **({"environments": named} if named else {})}, named)
        if "finding" in whole:
            return dict.fromkeys(requests, whole)
        answers = whole.pop("environments", {})
        peers = {"peers": whole["peers"]} if "peers" in whole else {}
        return {DEFAULT: whole, **{name: cast(Probes, {**answers[name], **peers}) for name in named}}

    def busy(self) -> Busy:
        """Ask the node now. One that does not answer may be busy."""
        probes = self.probe({**(self.state.instructions["probes"] or {}), "peers": None, "components": {}})
        return {"state": None, "reasons": ["it did not answer"]} if "finding" in probes else probes["busy"]

    def ask(self, module: str, request: Mapping[str, object]) -> dict[str, Any]:
        """Run a read-only module, and return {"answer": ...} or {"finding": ...}. One bad node stops nothing."""
        try:
            result = self.send(module, {"request": request})
        except Problem as problem:
            return {"finding": problem.finding.record()}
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

    def send(self, module: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Ansible looks for a node's Python with a command of its own. Here it does so once a run, not once a task."""
        facts = {} if self._task.delegate_to else self.variables.setdefault("ansible_facts", {})
        facts.update(noted := self.state.host.read("python"))
        with collector_paused():  # packing a module makes many objects, and no garbage
            result = self._execute_module(f"gpufabric.stack.internal.{module}", {**arguments}, task_vars=self.variables)
        if not noted and _PYTHON in facts and not result.get("failed"):
            self.state.host.write("python", {_PYTHON: facts[_PYTHON]})
        return result

    def _make_tmp_path(self, remote_user: str | None = None) -> str:
        """Ansible calls a node unreachable that only has a full or read-only home, and a report would lose why."""
        try:
            return super()._make_tmp_path(remote_user)
        except AnsibleConnectionFailure as error:
            if not any(sign in str(error) for sign in ("create temporary directory", "No space left on device")):
                raise
            remedy = "Let the login user write to its home, or set ansible_remote_tmp to a folder such as /var/tmp."
            if "stdout output" in str(error):  # Ansible takes an unfinished line for the start of the home's path
                remedy += " Or stop that user's shell from printing at login."
            summary = "Ansible cannot make its temporary folder on the node"
            raise Problem("remote_tmp_unusable", summary, str(error).strip(), remedy) from error


class FleetAction(Action):
    """Runs once, on the controller, for every host of the play."""

    _requires_connection = False

    def _outcome(self) -> Mapping[str, object]:
        with collector_paused():
            return self.act()

    @property
    def hosts(self) -> dict[str, HostState]:
        if self.this_run.operation == "batch":
            states = {name: HostState(name) for name in self.variables["ansible_play_batch"]}
            return {name: state for name, state in states.items() if "rollout" not in state.failures}
        # Under a play's `serial`, this is the batch. Unlike ansible_play_batch, it keeps the hosts that were lost.
        batch = self._task.get_variable_manager()._inventory._restriction
        names = self.variables["ansible_play_hosts_all"]
        return {name: HostState(name) for name in names if batch is None or name in batch}

    @property
    def states(self) -> dict[str, HostState]:
        """Of the hosts and of their named environments."""
        return {one.key: one for host in self.hosts.values() for one in host.with_environments().values()}

    def plan(self, resolver: Resolver, applying: bool, as_idle: Collection[str] = ()) -> dict[str, NodePlan]:
        """A run's later plans reuse the answers about files and tags that the first one got."""
        inspections = read_inspections(self.states)
        for name in as_idle:
            if "finding" not in (inspection := inspections[name]):
                inspections[name] = {**inspection, "settings": {**inspection["settings"], "gpufabric_allow_busy": True}}
        plans = plan_fleet(inspections, applying, resolver)
        FleetState().write("resolved", resolver.known)
        return plans

    def instruct(self, instructions: Mapping[str, Instructions]) -> None:
        states = self.states
        for name, state in states.items():
            state.instructions = instructions[name]
        FleetState().turns = schedule((one.environment or DEFAULT, instructions[key]) for key, one in states.items())

    def scope_settings(self) -> Settings:
        return resolve({name: value for name, value in self.given().items() if name in SCOPE_SETTINGS})

    def scope(self, plans: dict[str, NodePlan]) -> FleetScope | None:
        if self.this_run.only:
            return None
        everyone = self.targets(ignore_limits=True)
        read = [plan.node for plan in plans.values() if plan.node and not plan.node.host]
        known = max(one.known_nodes([node.targets[one.scope] for node in read]) for one in COMPONENTS.values())
        nodes = len(plans.keys() & set(everyone))
        scope = fleet_scope(nodes, len(everyone), known, self.scope_settings(), "awx_job_id" in self.variables)
        if not scope["whole"] and len(self.hosts) < len(self.variables["ansible_play_hosts_all"]):
            scope["reason"] = "it is one batch of a play"
        return scope

    def note_reboots(self, plans: dict[str, NodePlan]) -> None:
        asked = self.this_run.operation == "reboot"
        if not self._task.check_mode and (asked or self.this_run.mode == "apply"):
            others = [name for name in FleetState().read("reboots").get("hosts", ()) if name not in plans]
            FleetState().write("reboots", {"hosts": others + due_for_reboot(plans, asked)})

    def report(self, plans: dict[str, NodePlan], mode: str) -> tuple[Report, str | None]:
        """The report, and the path that it was written to."""
        states = self.states
        report = build_report(plans, read_histories(states), mode, timestamp())
        report["fabric"], report["scope"] = FleetState().fabric, self.scope(plans)
        report["proofs"] = all_proofs(report, [FleetState(), *states.values()])
        given, folder = self.given(), self.report_folder()
        # A role in the user's own playbook leaves no files unasked.
        if self.this_run.only and "gpufabric_report_dir" not in given:
            return report, None
        try:
            path = save_report(report, folder, given.get("gpufabric_compare_with"), bool(self._task.check_mode))
            return report, str(path.absolute())
        except OSError as error:
            raise AnsibleActionFail(f"{folder} cannot be written: {error}. Set gpufabric_report_dir.") from error
        except SettingError as error:
            raise AnsibleActionFail(f"gpufabric_compare_with: {error}") from error


def _failed(finding: Finding) -> dict[str, object]:
    """A task's result, as record_failure reads it."""
    return {"failed": True, "msg": finding.summary, "finding": finding.record()}


def failure_text(result: Mapping[str, object]) -> str:
    parts = (str(result.get(key) or "").strip() for key in ("msg", "module_stderr", "stderr"))
    return mask("\n".join(part[-1000:] for part in parts if part))


def displayable(lines: list[str]) -> str | list[str]:
    """One block where results are shown as YAML; a list where JSON would put a block on a single line."""
    try:
        as_yaml = constants.config.get_config_value("result_format", plugin_type="callback", plugin_name="default")
    except AnsibleError:
        as_yaml = None
    return "\n".join(lines).strip() if as_yaml == "yaml" else lines
