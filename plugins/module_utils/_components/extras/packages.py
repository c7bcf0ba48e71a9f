"""Install one pip requirement or git project, and leave the environment's torch and Triton as they are."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from ..._base.as_user import as_user
from ..._base.problem import Problem
from ..._python.floors import Floor, Packages
from ..._python.installed import installed_packages
from ..._python.layout import FOLDER, TORCH_PACKAGES
from ..._python.list_probe import Installed
from ..._python.records import Environment
from ..._runtime.context import Context
from ..._uv.client import Uv
from .items import PackageItem
from .places import checkout
from .records import Entry

_GOES_WITH_TORCH = re.compile(r"torch(vision|audio)|nvidia-.*-cu\d+|rocm(-.*)?")


def install(context: Context, python: Environment, item: PackageItem, constraints: list[str]) -> Entry:
    """Returns the item's entry for the record."""
    entry = _put(context, python, item, constraints)

    def floors() -> list[Floor]:
        packages = Packages(python["executable"])
        left_out = _left_out({name: found.folder for name, found in packages.found.items()}, entry["name"])
        return packages.floors(entry["name"], _extras(item), left_out, fixed=True)

    return {**entry, "floors": as_user(python["uid"], floors)}


def _put(context: Context, python: Environment, item: PackageItem, constraints: list[str]) -> Entry:
    if "requirement" in item:
        _install(context, python, item, constraints, ["--", item["requirement"]])
        installed = installed_packages(python)
        return _entry(item, [item["name"]] if item["name"] in installed else [], installed)
    path = Path(item["path"])
    with checkout(context, item["url"], item["commit"], path, python["uid"]):
        _install(context, python, item, constraints, ["--editable" if item["editable"] else "--", str(path)])
        installed = installed_packages(python)
        origins = as_user(python["uid"], lambda: [path.as_uri(), path.resolve().as_uri()])
        return _entry(item, [name for name, found in installed.items() if found["origin"] in origins], installed)


def _install(
    context: Context, python: Environment, item: PackageItem, constraints: list[str], arguments: list[str]
) -> None:
    installed = installed_packages(python)
    excluded = _left_out(
        {name: found["folder"] for name, found in installed.items()}, item["name"] if "requirement" in item else None
    )
    repairs = [f"--reinstall-package={n}" for n, found in installed.items() if not found["whole"] and n not in excluded]
    for_building = item["build_constraints"] if "commit" in item else []
    lists = {"excludes": sorted(excluded), "constraints": constraints, "build-constraints": for_building}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        options = ["--python", python["executable"], "--break-system-packages", *repairs]
        for option, lines in lists.items():
            Path(folder, option).write_text("".join(f"{line}\n" for line in lines))
            options += [f"--{option}", f"{folder}/{option}"]
        uv = Uv(context, python["uv"], python["uid"])
        uv.run(f"installing {arguments[-1]}", "pip", "install", *options, *arguments)


def _left_out(folders: dict[str, str], own_name: str | None) -> set[str]:
    # uv does not see what other components keep outside site-packages, and would install over it.
    kept = {name for name, folder in folders.items() if _GOES_WITH_TORCH.fullmatch(name) or _of_a_component(folder)}
    return {name for name in kept if name != own_name} | set(TORCH_PACKAGES)


def _of_a_component(folder: str) -> bool:
    return f"/{FOLDER}/" in folder and f"/{FOLDER}/extras/" not in folder


def _entry(item: PackageItem, names: list[str], installed: dict[str, Installed]) -> Entry:
    if not names:
        remedy = "An extra cannot replace torch, Triton or a package of another component."
        raise Problem("python_install_failed", f"{item['label']} was not installed", "", remedy)
    return {
        "name": names[0],
        "version": installed[names[0]]["version"],
        "origin": installed[names[0]]["origin"],
        "path": item["path"] if "commit" in item else None,
        "commit": None if "requirement" in item else item["commit"],
        "dependencies": _dependencies(names[0], _extras(item), installed),
    }


def _extras(item: PackageItem) -> list[str]:
    return item["extras"] if "requirement" in item else []


def _dependencies(name: str, extras: list[str], installed: dict[str, Installed]) -> list[str]:
    """All that are installed and whole, however indirect."""
    found, unread = [name], [name]
    while unread:
        parent = unread.pop()
        for child, for_extras in installed[parent]["requires"]:
            needed = not for_extras or (parent == name and set(for_extras) & set(extras))
            if needed and child not in (*found, *TORCH_PACKAGES) and child in installed and installed[child]["whole"]:
                found.append(child)
                unread.append(child)
    return sorted(found[1:])
