"""Put what a wheel depends on beside it. Whatever the environment has is used as it is, and never installed again."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from .._base.as_user import as_user
from .._base.problem import Problem
from .._facts.python_probe import normalize
from .._uv.client import Uv
from .floors import Packages, note_floors
from .installed import ask_for_packages
from .layout import FOLDER
from .records import Dependencies

_LIST_PACKAGES = f"""
import importlib.metadata, json, sys
folders = [folder for folder in sys.path if folder and "/{FOLDER}/" not in folder]
print("\\n" + json.dumps([found.metadata.get("Name") for found in importlib.metadata.distributions(path=folders)]))
"""


def install_dependencies(uv: Uv, python: str, uid: int | None, stage: Path, wanted: Dependencies) -> None:
    """The stage holds the artifact, and its wheel unpacked in `site`."""
    arguments = as_user(uid, lambda: _prepare(python, stage, wanted))
    install = ["pip", "install", "--python", python, "--break-system-packages", "--target", str(stage / "site")]
    uv.run("installing the package's dependencies", *install, *arguments, env=wanted["env"])
    as_user(uid, lambda: _forget_origin(stage / "site"))
    as_user(uid, lambda: require_new_enough(python, stage, arguments, uv.binary))


def require_new_enough(python: str, stage: Path, arguments: list[str], uv: Path) -> None:
    """Of what uv, given these arguments, left out. Too old a torch is only noted: no command mends that."""
    split = arguments.index("--")
    options, (wheel, *also) = dict(zip(arguments[:split:2], arguments[1:split:2])), arguments[split + 1 :]
    also += Path(options["--requirement"]).read_text().splitlines() if "--requirement" in options else []
    left_out = set(map(normalize, Path(options["--excludes"]).read_text().split()))
    project, _bracket, extras = wheel.partition("]")[0].partition("[")
    packages, project = Packages(python, stage / "site"), normalize(project)
    floors = packages.floors(project, extras.split(","), left_out, also)
    note_floors(stage / "site", floors)
    unmet = packages.unmet(floor for floor in floors if floor.replaceable)
    if not unmet:
        return
    installer = [python, "-m", "pip", "install"]
    if "pip" not in packages.found:
        installer = [str(uv), "pip", "install", "--python", python]
    installer += ["--break-system-packages"] if packages.externally_managed else []
    command = shlex.join([*installer, *sorted({floor.name + floor.specifier for floor in unmet})])
    remedy = f"As the environment's owner, run `{command}`, then site.yml again."
    if indirect := sorted({floor.by for floor in unmet} - {project}):
        remedy += f" Or install an older {' and '.join(indirect)} there, which is then used as it is."
    summary = f"the environment has too old a {' and '.join(sorted({floor.name for floor in unmet}))} for {project}"
    raise Problem("dependency_too_old", summary, "\n".join(unmet.values()), f"{remedy} Its packages were not changed.")


def requirement_arguments(stage: Path, wanted: Dependencies) -> list[str]:
    """The platform's extra where the wheel has one, or else the requirements file that its build kept."""
    wheel, file = next((stage / "artifact").glob("*.whl")), stage / "artifact/requirements.txt"
    metadata = next((stage / "site").glob("*.dist-info/METADATA")).read_text(errors="replace")
    offered = re.findall(r"^Provides-Extra: *(\S+)", metadata, re.MULTILINE)
    by_file = wanted["platform"] not in offered and file.exists()
    extras = wanted["extras"] if by_file or not wanted["platform"] else [wanted["platform"], *wanted["extras"]]
    for extra in extras:
        if extra not in offered:
            summary, evidence = f"this source has no extra {extra}", f"it has {', '.join(offered) or 'none'}"
            raise Problem("extra_missing", summary, evidence, "Choose a version that has it, or other extras.")
    requirement = f"{_project(stage)}[{','.join(extras)}] @ {wheel.as_uri()}"
    return [*(["--requirement", str(file)] if by_file else []), "--", requirement, *wanted["also"]]


def _project(stage: Path) -> str:
    return next((stage / "artifact").glob("*.whl")).name.partition("-")[0]


def _prepare(python: str, stage: Path, wanted: Dependencies) -> list[str]:
    names = {name or "" for name in ask_for_packages(python, _LIST_PACKAGES)} | {"torch"}
    valid = [name for name in names if re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", name)]
    own = normalize(_project(stage))
    excludes = stage / "excludes.txt"
    excludes.write_text("".join(f"{name}\n" for name in sorted(valid) if normalize(name) != own))
    return ["--excludes", str(excludes), *requirement_arguments(stage, wanted)]


def _forget_origin(site: Path) -> None:
    """Or `pip freeze` would name a file in the stage, which is about to go."""
    for origin in site.glob("*.dist-info/direct_url.json"):
        if "/.stage/" in origin.read_text():
            origin.unlink()
