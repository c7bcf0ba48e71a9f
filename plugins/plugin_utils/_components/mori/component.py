"""MoRI, AMD's library for expert parallelism and KV transfer."""

from __future__ import annotations

from ....module_utils._facts.records import Python
from ....module_utils._observation.records import ModuleRequest
from ..._config.pins import pins
from ..._model.node import Target
from ..._model.refusals import NotUsable
from ..makers_wheel import MakersWheel, verbs_packages


class Mori(MakersWheel):
    name = "mori"

    def require_platform(self, target: Target) -> None:
        builds, system, abi = pins(self.name)["builds"], target.os, target.require_python()["abi"]
        found = f"{system['id']} {system['version']}"
        if builds.get(found) != abi or system["machine"] != "x86_64":
            offered = " and ".join(f"{python} on {release}" for release, python in builds.items())
            reason = f"its wheels are for {offered}, on x86_64, not for {abi} on {found}, on {system['machine']}"
            raise NotUsable(reason, "Use one of those, such as in gpufabric_container, or build MoRI yourself.")

    def system_packages(self, target: Target) -> list[str]:
        return [*super().system_packages(target), *verbs_packages(target)]

    def imports(self, python: Python, installed: bool) -> ModuleRequest | None:
        """Whether its import opens a GPU is not known, so a busy node only loads its library."""
        request = super().imports(python, installed)
        return {**request, "needs_gpu": True, "extensions": ["libmori_pybinds.so"]} if request else None
