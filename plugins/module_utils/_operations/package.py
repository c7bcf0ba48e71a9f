"""Install a component's wheel, proven against the libraries of the other components that it links."""

from __future__ import annotations

from .._components.linked_libraries import LINKED_LIBRARIES
from .._python.package import ensure_package
from .._python.proof import Link
from .._python.records import Environment, Package, Phase, Proof
from .._runtime.context import Context
from .._runtime.records import ModuleResult


def install_package(
    context: Context, package: Package, environment: Environment, writer: bool, busy_elsewhere: list[str], phase: Phase
) -> ModuleResult:
    return ensure_package(context, package, environment, links_of(package["proof"]), writer, busy_elsewhere, phase)


def links_of(proof: Proof) -> list[Link]:
    return [link for required in LINKED_LIBRARIES.values() if (link := required(proof))]
