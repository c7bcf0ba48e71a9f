"""Install a wheel into an environment so that the switch is one step, and the previous version stays whole.

The wheel is unpacked to SITE/_gpufabric/COMPONENT/NAME, and one .pth file names the version in use.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from .._base.as_user import as_user, drop_foreign_bytecode
from .._base.files import locked, read_text
from .._base.problem import Problem
from .._base.release import damage, publish, switch
from .._base.unpack import unpack
from .._build.store import local_store
from .._os_packages.manager import ensure_packages
from .._runtime.context import Context, deferral
from .._runtime.records import ModuleResult
from .._uv.client import Uv
from .dependencies import install_dependencies
from .layout import Layout
from .proof import Link, prove
from .records import Environment, Package, Phase
from .selection import select_for_all, select_for_this_node, selected_text


def ensure_package(
    context: Context,
    package: Package,
    environment: Environment,
    links: list[Link],
    writer: bool,
    busy_elsewhere: list[str],
    phase: Phase = "all",
) -> ModuleResult:
    layout = Layout(environment["site_packages"], package["component"], package["release"], package["editable"])
    if phase == "select":
        return _select(context, layout, package["component"], environment["uid"])
    if busy_elsewhere and phase == "all":
        raise deferral(f"switching {package['component']} in a shared environment", busy_elsewhere)
    # Every node needs these, also one that does not write the environment.
    installed = bool(package["os_packages"]) and ensure_packages(context, package["os_packages"])["changed"]
    result = _ensure_release(context, layout, package, environment, links, writer, switches=phase == "all")
    return {**result, "changed": result["changed"] or installed}


def _ensure_release(
    context: Context,
    layout: Layout,
    package: Package,
    environment: Environment,
    links: list[Link],
    writer: bool,
    switches: bool,
) -> ModuleResult:
    uid = environment["uid"]
    before, whole = as_user(uid, lambda: (read_text(layout.pth) or "", _is_whole(layout)))
    stage_anew = package["reinstall"] or not whole
    changed = writer and (stage_anew or (switches and before != layout.pth_text) or bool(package["replaces"]))
    result = ModuleResult(changed=changed, path=str(layout.release), diff={"before": before, "after": layout.pth_text})
    if not switches:
        result["diff"] = {"before": "", "after": f"{layout.release}\n"}
    if context.check_mode or not changed:
        return result
    needs_uv = package["replaces"] or package["requirements"] or package["dependencies"]
    uv = Uv(context, environment["uv"], uid) if needs_uv else None
    # The prefix's lock is taken, since root may not be able to make one in the environment.
    with locked(Path(context.prefix, "artifacts"), context.lock_timeout):
        try:
            if stage_anew:
                archive = local_store(context.prefix).verified_archive(package["artifact"])
                _stage(layout, archive, package, environment, links, uv)
            context.require_idle(f"switching {package['component']}")
            drop_foreign_bytecode(layout.release.parent)
            if stage_anew:
                as_user(uid, lambda: _publish(layout))
            if switches:
                as_user(uid, lambda: _switch(layout))
        finally:
            as_user(uid, lambda: shutil.rmtree(layout.stage, ignore_errors=True))
    if uv and package["replaces"]:
        names = package["replaces"]
        uninstall = ["pip", "uninstall", "--python", environment["executable"], "--break-system-packages"]
        uv.run(f"removing {', '.join(names)}", *uninstall, "--", *names)
    return result


def _select(context: Context, layout: Layout, component: str, uid: int) -> ModuleResult:
    before = as_user(uid, lambda: selected_text(layout.pth) or "")
    changed = before != layout.pth_text
    if changed and not context.check_mode:
        if not as_user(uid, lambda: _is_whole(layout)):
            summary = f"the node that was to stage {component} in the shared environment has not done so"
            raise Problem("not_converged", summary, f"{layout.release} is missing", "Read that node's findings.")
        context.require_idle(f"switching {component}")
        as_user(uid, lambda: select_for_this_node(layout.pth, layout.pth_text))
    return ModuleResult(changed=changed, path=str(layout.release), diff={"before": before, "after": layout.pth_text})


def _is_whole(layout: Layout) -> bool:
    return damage(layout.release) is None and (layout.checkout is None or layout.checkout.is_dir())


def _stage(
    layout: Layout, archive: Path, package: Package, environment: Environment, links: list[Link], uv: Uv | None
) -> None:
    python, uid, site = environment["executable"], environment["uid"], layout.stage / "site"
    as_user(uid, lambda: unpack_wheel(archive, layout.stage, site))
    if uv and package["requirements"]:
        uv.install(python, package["requirements"], "--no-deps", "--target", str(site))
    if uv and package["dependencies"]:
        install_dependencies(uv, python, uid, layout.stage, package["dependencies"])
    as_user(uid, lambda: prove(python, site, package["proof"], links))


def unpack_wheel(archive: Path, stage: Path, site: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    unpack(archive, stage / "artifact")
    for wheel in (stage / "artifact").glob("*.whl"):
        unpack(wheel, site)
    for folder in [*site.glob("*.data/purelib"), *site.glob("*.data/platlib")]:
        shutil.copytree(folder, site, dirs_exist_ok=True)


def _publish(layout: Layout) -> None:
    if layout.checkout:
        _keep_checkout(layout.stage, layout.checkout)
    publish(layout.stage / "site", layout.release)


def _switch(layout: Layout) -> None:
    switch(layout.release)
    select_for_all(layout.pth, layout.pth_text)


def _keep_checkout(stage: Path, checkout: Path) -> None:
    """The checkout is the user's from then on: only the compiled files in it are ever replaced."""
    if not checkout.exists():
        (stage / "artifact/checkout").rename(checkout)
    for file in (stage / "site").rglob("*"):
        name = file.relative_to(stage / "site")
        built = ".so" in file.suffixes or not (checkout / name).exists()
        if file.is_file() and built and not name.parts[0].endswith(".dist-info"):
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (checkout / name).unlink(missing_ok=True)
            shutil.copy(file, checkout / name)
