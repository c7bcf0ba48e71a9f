# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from ...module_utils._fetch.bundle_items import depot
from ...plugin_utils._actions.bundle_transfer import collect, deliver
from ...plugin_utils._actions.channel import ChannelAction
from ...plugin_utils._actions.relay import Relay
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._model.node import Scope
from ...plugin_utils._report.summary import printable
from ...plugin_utils._store.bundle import Bundle


class ActionModule(ChannelAction):
    def act(self) -> dict[str, Any]:
        state, orders = self._task.args.get("state", "delivered"), self.state.instructions
        if self._task.check_mode:
            return {}
        try:
            if state == "gathered":
                return self._gather(self.state.read("gathering"))
            if state == "delivered":
                component = self._task.args["component"]
                self.work_for(orders, COMPONENTS[component].scope)
                deliver(self, Bundle(self.context["bundle"]), orders["steps"][component]["deliveries"])
            elif orders.get("context", {}).get("bundle") and (
                orders["steps"] or orders["supplies"] or self._had_turn()
            ):
                self._clear(orders)
        except Problem as problem:
            if state == "absent":
                return {"warnings": [printable(f"the bundle's items were left on {self.name}: {problem}")]}
            return {"failed": True, "msg": str(problem), "finding": problem.finding.record()}
        return {}

    def _had_turn(self) -> bool:
        return bool(self.state.read("applied"))

    def _clear(self, orders: dict[str, Any]) -> None:
        self.work_for(orders, Scope.ENVIRONMENT)  # so that a container is cleared too
        self.depot(state="absent")

    def _gather(self, orders: dict[str, Any]) -> dict[str, Any]:
        if not orders.get("components"):
            self.state.write("gathered", {"findings": []})
            return {}
        bundle, findings = Bundle(orders["folder"]), list[Finding]()
        for component, work in orders["components"].items():
            self.work_for(orders, COMPONENTS[component].scope)
            try:
                findings += self._gather_component(bundle, work)
            except Problem as problem:
                findings.append(problem.finding)
        self._clear(orders)
        self.state.write("gathered", {"findings": [finding.record() for finding in findings]})
        return {"changed": True}

    def _gather_component(self, bundle: Bundle, work: dict[str, Any]) -> Iterator[Finding]:
        if order := work["artifact"]:
            Relay(self, order).obtain()
            record = self.call(name=order["name"])["record"] or {}
            about = {"label": f"the build of {work['label']}", "inputs": order["build"]["inputs"]}
            collect(self, bundle, order["name"], order["path"], record, **about)
        if not work["needs"]:
            return
        requests = [{**need["request"], "name": need["name"]} for need in work["needs"]]
        records = self.depot(state="gathered", items=requests)["records"]
        for need in work["needs"]:
            name, told = need["name"], records[need["name"]]
            if "finding" in told:
                cause, severity = Finding.from_node(told["finding"]), "warning" if need["optional"] else "error"
                yield cause._replace(summary=f"{need['label']}: {cause.summary}", severity=severity)
            else:
                collect(self, bundle, name, f"{depot(self.context['prefix'])}/{name}.tar", told, label=need["label"])
