"""The kinds of download that steps and builds have."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._facts.records import Python
from ...module_utils._fetch.bundle_items import file_item, git_item, item_name
from ...module_utils._fetch.records import Location
from ...module_utils._operations.bundle.records import (
    DebsRequest,
    SourceRequest,
    Unless,
    WheelsOptions,
    WheelsPython,
    WheelsRequest,
)
from .._config.pins import common_pins, os_packages
from .._model.node import Target
from .._model.step import Artifact, Download
from .builds import uv_source


def build_downloads(target: Target, artifact: Artifact) -> list[Download]:
    recipe = artifact.recipe
    sources = (recipe["source"], *recipe["extra_sources"].values())
    downloads = [download for source in sources for download in source_downloads(target, source)]
    if recipe["commands"]:
        # The name must not depend on whether this node has Python's headers.
        headers = os_packages("python_headers") if "python" in artifact.uses else []
        for download in os_package_downloads(target, recipe["packages"] + headers):
            downloads.append(replace(download, unless={"packages": recipe["packages"]}))
    if recipe["commands"] and recipe["tools"]:
        python = target.python if "python" in artifact.uses else None
        downloads += [*uv_downloads(target), wheels_download(target, python, recipe["tools"])]
    return downloads


def source_downloads(target: Target, source: Location) -> Iterator[Download]:
    """Nothing, for one that lies on the node or the controller."""
    request = SourceRequest(source=source)
    if source["type"] == "git":
        url, commit = source["url"], source["commit"]
        yield Download(git_item(commit), f"{url} at {commit}", request, [f"git {url}"])
    elif source["type"] == "wheel":
        label = f"{source['project']}=={source['version']}"
        yield Download(file_item(source), label, request, [_page(target, None, label)])
    elif source["type"] == "url" and not source["url"].startswith("/"):
        addresses = [source["url"], *([] if source["sha256"] else filter(None, [source.get("manifest")]))]
        yield Download(file_item(source), source["url"], request, [f"file {address}" for address in addresses])


def uv_downloads(target: Target) -> Iterator[Download]:
    source = uv_source(target)
    release = f"{target.prefix}/uv/{source['version']}"
    return (replace(download, unless={"release": release}) for download in source_downloads(target, source))


def os_package_downloads(target: Target, packages: Sequence[str], paths: Sequence[str] = ()) -> Iterator[Download]:
    """A node that has all the paths does without the packages."""
    if packages and target.settings["gpufabric_manage_system"]:
        names, system = sorted(set(packages)), _system(target)
        label = f"{', '.join(names)} for {' '.join(system)}"
        request, unless = DebsRequest(packages=names, paths=list(paths)), Unless(packages=names, paths=list(paths))
        yield Download(item_name("debs", [system, names]), label, request, [f"apt {name}" for name in names], unless)


def wheels_download(
    target: Target,
    python: Python | None,
    requirements: Sequence[str],
    options: WheelsOptions | None = None,
    of: object = None,
    label: str = "",
) -> Download:
    """Without python, for the node's own. Where the requirements are those `of` a project, that tells it apart."""
    base, options = target.observation["base_python"], options or {}
    version = ".".join((python["version"] if python else base["version"]).split(".")[:2])
    # As with builds, what one user has handled never lands in another's environment.
    owner = python["owner"] if python else "root"
    name = item_name("wheels", [_system(target), version, owner, list(requirements), of, options.get("constraints")])
    pip = common_pins("python")["build_tools"]["pip"]
    place = WheelsPython(executable=base["executable"], site_packages=None, uid=0)
    if python:
        place = WheelsPython(executable=python["executable"], site_packages=python["site_packages"], uid=python["uid"])
    request: WheelsRequest = {
        **options,
        "requirements": list(requirements),
        "python": place,
        "uv": uv_source(target),
        "pip": pip,
    }
    pages = [_page(target, None, pip), *(_page(target, options.get("index_url"), one) for one in requirements)]
    return Download(name, f"{label or ', '.join(requirements)} for Python {version}", request, pages)


def lone_wheel_download(target: Target, requirement: str) -> Download:
    """Without its dependencies."""
    return wheels_download(target, target.python, [requirement], {"alone": True}, of="alone")


def _page(target: Target, index: str | None, requirement: str) -> str:
    project = re.sub(r"[_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
    return f"python {(index or target.settings['gpufabric_index_url']).rstrip('/')}/{project}/"


def _system(target: Target) -> list[str]:
    return [str(part) for part in (target.os["id"], target.os["version"], target.os["machine"])]
