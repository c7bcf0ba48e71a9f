"""What the extras download."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._components.extras.items import FileItem, Item, PackageItem
from ....module_utils._components.extras.observe import Observed
from ....module_utils._fetch.records import Location
from ....module_utils._operations.bundle.records import WheelsOptions
from ....module_utils._python.layout import TORCH_PACKAGES
from ..._model.node import Target
from ..._model.step import Download
from ..._recipes.downloads import source_downloads, uv_downloads, wheels_download


def extras_downloads(target: Target, packages: list[PackageItem], files: list[FileItem]) -> Iterator[Download]:
    required = (item["constraint"] for item in packages if "constraint" in item and not item["optional"])
    options = WheelsOptions(constraints=list(filter(None, required)), excludes=list(TORCH_PACKAGES))
    if packages:
        yield from uv_downloads(target)
    for item in packages:
        if "requirement" in item:
            wheels = wheels_download(target, target.python, [item["requirement"]], options)
        else:
            yield from _own(target, item, {"type": "git", "url": item["url"], "commit": item["commit"]})
            of, label = [item["commit"], item["editable"], item["build_constraints"]], f"what {item['label']} needs"
            wheels = wheels_download(
                target, target.python, [], {**options, "component": "extras", "project": item}, of, label
            )
        # Also for one that is in place, since another may move it.
        yield replace(wheels, optional=item["optional"])
    for file in files:
        url, sha256 = file["url"], file["sha256"]
        yield from _own(target, file, {"type": "url", "url": url, "sha256": sha256, "trust_first_download": not sha256})


def _own(target: Target, item: Item, source: Location) -> Iterator[Download]:
    state = target.observed("extras", Observed)["items"].get(item["key"]) if target.has_observed("extras") else None
    in_place = state is not None and not state.get("fault") and "failure" not in state
    return (replace(one, optional=item["optional"], in_place=in_place) for one in source_downloads(target, source))
