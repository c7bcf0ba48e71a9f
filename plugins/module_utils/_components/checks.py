"""The components that have checks of their own. These run whether or not gpufabric manages the component."""

from __future__ import annotations

from typing import Iterator, TypedDict

from .._base.finding import Finding
from .._checks.subject import Subject
from .aiter import checks as aiter
from .deepep import checks as deepep
from .deepep.pins import Pins
from .gdrcopy import checks as gdrcopy
from .job_env import checks as job_env
from .rdma import checks as rdma


class ComponentCriteria(TypedDict):
    aiter: aiter.Criteria
    deepep: Pins
    job_env: job_env.Criteria


CHECKLISTS = (aiter.CHECKS, deepep.CHECKS, gdrcopy.CHECKS, job_env.CHECKS, rdma.CHECKS)
# What these checks read that needs no request from the controller, so that the node can look by itself.
OWN_OBSERVERS, OWN_PROBES = ("job_env",), ("rdma",)


def check_components(node: Subject, criteria: ComponentCriteria) -> Iterator[Finding]:
    yield from aiter.CHECKS.run(node, criteria["aiter"])
    yield from deepep.CHECKS.run(node, criteria["deepep"])
    yield from gdrcopy.CHECKS.run(node, None)
    yield from job_env.CHECKS.run(node, criteria["job_env"])
    yield from rdma.CHECKS.run(node, None)
