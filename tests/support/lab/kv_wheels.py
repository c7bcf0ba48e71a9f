"""The real NIXL and Mooncake, in an index and an apt repository that only their tests fill."""

import hashlib
import re

from support.lab.cache import cached, pip
from support.lab.images import FIRST_RELEASE, PYTHONS, image
from support.lab.repositories import download, real_wheel

NIXL, OLDER_NIXL, MOONCAKE = "1.5.2", "1.4.1", "0.3.14"
_PACKAGES = ["libcurl4"]


def offer_kv_wheels(lab, *nodes):
    """Returns the address of an index that has them, and all that the lab's own has."""
    index, debs = lab.files / "kv-index", lab.files / "kv-debs"
    inputs = (image(FIRST_RELEASE).name, _PACKAGES)
    debs.symlink_to(cached("kv-debs", inputs, lambda folder: download(folder, FIRST_RELEASE, (), _PACKAGES)))
    for node in nodes:
        node.write("/etc/apt/sources.list.d/kv.list", f"deb [trusted=yes] {lab.files_url}/{debs.name} ./\n")
    index.mkdir()
    for project in (lab.folder / "www/simple").resolve().iterdir():
        (index / project.name).symlink_to(project)
    usual = {project.name for project in index.iterdir()}
    for wheel in _wheels():
        project = index / re.sub(r"[_.]+", "-", wheel.name.partition("-")[0]).lower()
        if project.name not in usual:
            project.mkdir(exist_ok=True)
            (project / wheel.name).symlink_to(wheel)
            with open(project / "index.html", "a") as page:
                page.write(
                    f'<a href="{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">wheel</a>\n'
                )
    return f"{lab.files_url}/{index.name}"


def _wheels():
    mooncake, python = f"mooncake-transfer-engine-cuda13=={MOONCAKE}", PYTHONS[FIRST_RELEASE]

    def with_dependencies(folder):
        pip("download", "--only-binary=:all:", f"--python-version={python}", "--dest", folder, mooncake)

    yield from cached("kv-wheels", (mooncake, python), with_dependencies).glob("*.whl")
    yield from (real_wheel(f"{name}=={version}") for name in ("nixl", "nixl-cu13") for version in (NIXL, OLDER_NIXL))
