"""Build a git project for a bundle, which then holds what the build and the project need."""

from __future__ import annotations

from ..._base.as_user import as_user
from ..._fetch.git import clone
from ..._python.workshop import Workshop
from .items import ProjectItem


def build_project(workshop: Workshop, project: ProjectItem) -> list[str]:
    source = workshop.folder / "project"
    as_user(workshop.uid, lambda: clone(workshop.context, project["url"], project["commit"], source))
    limits = workshop.list_option("build-constraints", project["build_constraints"])
    install = ["pip", "install", "--python", workshop.python, "--no-deps", "--target", str(workshop.built)]
    how = "--editable" if project["editable"] else "--"
    workshop.uv.run(f"building {project['label']}", *install, *limits, how, str(source))
    return [source.as_uri()]
