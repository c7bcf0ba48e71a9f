"""Build SGLang's wheel for a bundle, which then holds what the build and the wheel need."""

from __future__ import annotations

from ..._base.as_user import as_user
from ..._python.records import Runnable
from ..._python.workshop import Workshop
from .records import SglangPackage
from .wheel import build_wheel


def build_project(workshop: Workshop, package: SglangPackage) -> list[str]:
    python = Runnable(executable=workshop.python, uid=workshop.uid)
    build_wheel(workshop.context, workshop.uv, package, python, workshop.built)
    wheel = as_user(workshop.uid, lambda: next(workshop.built.glob("*.whl")).as_uri())
    return [f"sglang[{','.join(package['extras'])}] @ {wheel}"]
