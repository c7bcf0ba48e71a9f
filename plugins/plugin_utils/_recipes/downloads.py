"""What each step would download, as items of a bundle. Gathering, checking and delivering all go by this."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._components.extras.packages import PROTECTED
from ...module_utils._components.sglang_rocm import requirements as sglang
from ...module_utils._components.ssh_mesh.files import SSHD
from ...module_utils._fetch.bundle_items import file_item, git_item, item_name
from ...module_utils._python.layout import Layout
from .._config.pins import common_pins
from .._model.component import Artifact, Node, Step
from .builds import uv_source


@dataclass
class Need:
    name: str
    label: str
    request: dict[str, Any]  # for the node that gathers it
    addresses: list[str]
    unless: dict[str, Any] = field(default_factory=dict)  # the paths, packages or release that make it needless
    optional: bool = False
    in_place: bool = False  # the plan can see that this node does not need it now


def install_needs(component: str, node: Node, step: Step) -> list[Need]:
    """Beside the step's artifact."""
    return list(_NEEDS.get(component, _package)(node, step))


def build_needs(node: Node, artifact: Artifact) -> list[Need]:
    recipe = artifact.recipe
    needs = [need for source in (recipe["source"], *recipe["extra_sources"].values()) for need in _source(node, source)]
    if recipe["commands"]:
        # The name must not depend on whether this node has Python's headers.
        headers = ["python3-dev"] if "python" in artifact.uses else []
        needs += (
            replace(n, unless={"packages": recipe["packages"]}) for n in _debs(node, recipe["packages"] + headers)
        )
    if recipe["commands"] and recipe["tools"]:
        python = node.python if "python" in artifact.uses else None
        needs += [*_uv(node), _wheels(node, python, recipe["tools"])]
    return needs


def _source(node: Node, source: dict[str, Any], **more: Any) -> Iterator[Need]:
    request, url = {"source": source}, source.get("url", "")
    if source["type"] == "git":
        yield Need(git_item(source["commit"]), f"{url} at {source['commit']}", request, [f"git {url}"], **more)
    elif source["type"] == "wheel":
        label = f"{source['project']}=={source['version']}"
        yield Need(file_item(source), label, request, [_page(node, None, label)], **more)
    elif source["type"] == "url" and not url.startswith("/"):
        addresses = [url, *([] if source.get("sha256") else filter(None, [source.get("manifest")]))]
        yield Need(file_item(source), url, request, [f"file {address}" for address in addresses], **more)


def _page(node: Node, index: str | None, requirement: str) -> str:
    project = re.sub(r"[_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
    return f"python {(index or node.settings['gpufabric_index_url']).rstrip('/')}/{project}/"


def _uv(node: Node) -> Iterator[Need]:
    source = uv_source(node)
    return _source(node, source, unless={"release": f"{node.prefix}/uv/{source['version']}"})


def _system(node: Node) -> list[str]:
    return [node.target_os[key] for key in ("id", "version", "machine")]


def _debs(node: Node, packages: Sequence[str], paths: Sequence[str] = ()) -> Iterator[Need]:
    if packages and node.settings["gpufabric_manage_system"]:
        names = sorted(set(packages))
        request, system = {"packages": names, "paths": list(paths)}, _system(node)
        label = f"{', '.join(names)} for {' '.join(system)}"
        yield Need(item_name("debs", [system, names]), label, request, [f"apt {name}" for name in names], request)


def _wheels(
    node: Node, python: dict[str, Any] | None, requirements: Sequence[str], of: Any = None, **request: Any
) -> Need:
    """Without python, for the node's own. Where the requirements are those `of` a project, that tells it apart."""
    python = python or {**node.seen["base_python"], "uid": 0, "owner": "root", "site_packages": None}
    version, index = ".".join(python["version"].split(".")[:2]), request.get("index_url")
    # As with builds, what one user has handled never lands in another's environment.
    identity = [_system(node), version, python["owner"], list(requirements), of, request.get("constraints")]
    label = f"{request.pop('label', ', '.join(requirements))} for Python {version}"
    pip = common_pins("python")["build_tools"]["pip"]
    request.update(requirements=list(requirements), uv=uv_source(node), pip=pip)
    request["python"] = {key: python[key] for key in ("executable", "site_packages", "uid")}
    addresses = [_page(node, None, pip), *(_page(node, index, requirement) for requirement in requirements)]
    return Need(item_name("wheels", identity), label, request, addresses)


def _rdma(node: Node, step: Step) -> Iterator[Need]:
    return _debs(node, step.inputs["packages"])


def _gdrcopy(node: Node, step: Step) -> Iterator[Need]:
    if "gdrdrv-dkms" in step.inputs["packages"]:
        kernel = node.facts["os"]["kernel"]
        yield from _debs(node, ["build-essential", "dkms"])
        yield from _debs(node, [f"linux-headers-{kernel}"], [f"/lib/modules/{kernel}/build/Makefile"])


def _ssh_mesh(node: Node, step: Step) -> Iterator[Need]:
    needs = _debs(node, ["openssh-client", "openssh-server"], [SSHD, "/usr/bin/ssh"])
    return (replace(need, in_place=not step.parameters["new_keys"]) for need in needs)


def _python_env(node: Node, step: Step) -> Iterator[Need]:
    torch, nccl = step.inputs["torch"], step.inputs["nccl"]
    if torch or nccl:
        yield from _uv(node)
    if torch:
        wanted, cuda = (
            [f"torch=={torch['version']}", *torch["packages"]],
            node.facts["toolkit"]["version"].split(".")[0],
        )
        need = _wheels(node, None, wanted, cuda, index_url=torch["index_url"])
        yield replace(need, unless={} if step.drift.startswith("torch") else {"paths": step.evidence["paths"]})
    if nccl:
        need = _wheels(node, node.python, [f"{nccl['project']}=={nccl['version']}"], "alone", alone=True)
        yield replace(need, in_place=not step.drift)


def _nvshmem(node: Node, step: Step) -> Iterator[Need]:
    return _source(node, step.parameters["source"], unless={"release": step.parameters["path"]})


def _package(node: Node, step: Step) -> Iterator[Need]:
    package = step.parameters.get("package")
    if not package or not step.artifact:
        return
    yield from _debs(node, package["os_packages"])
    if package["replaces"] or package["requirements"] or package["dependencies"]:
        yield from _uv(node)
    needs = [_wheels(node, node.python, [requirement], "alone", alone=True) for requirement in package["requirements"]]
    if wanted := package["dependencies"]:
        source = [step.artifact.inputs[key] for key in ("source", "patches")]
        request = {"artifact": step.artifact.name, "dependencies": wanted, "env": wanted["env"], "excludes": PROTECTED}
        label = f"the dependencies of {package['component']}"
        needs.append(_wheels(node, node.python, wanted["also"], [source, wanted], label=label, **request))
    release = Layout(node.target_python["site_packages"], package["component"], package["release"]).release
    yield from (replace(need, unless={} if package["reinstall"] else {"release": str(release)}) for need in needs)


def _sglang_rocm(node: Node, step: Step) -> Iterator[Need]:
    package = step.parameters["package"]
    of, label = [node.seen["components"]["sglang_rocm"]["digests"], package["extras"]], "the dependencies of SGLang"
    yield from _uv(node)
    yield _wheels(node, node.python, [], of, label=label, sglang=package, excludes=sglang.PROTECTED)


def _extras(node: Node, step: Step) -> Iterator[Need]:
    packages, seen = step.inputs["packages"], node.seen["components"].get("extras", {}).get("items", {})
    constraints = [item["constraint"] for item in packages if item.get("constraint") and not item["optional"]]
    common = {"constraints": constraints, "excludes": PROTECTED}
    if packages:
        yield from _uv(node)
    for item in (*packages, *step.inputs["files"]):
        state = seen.get(item["key"], {"fault": "missing"})
        flags = {"optional": item["optional"], "in_place": not state.get("fault") and "failure" not in state}
        if "requirement" in item:
            need = _wheels(node, node.python, [item["requirement"]], **common)
        elif "commit" in item:
            yield from _source(node, {"type": "git", "url": item["url"], "commit": item["commit"]}, **flags)
            of = [item[key] for key in ("commit", "editable", "build_constraints")]
            need = _wheels(node, node.python, [], of, label=f"what {item['label']} needs", project=item, **common)
        else:
            source = {"url": item["url"], "sha256": item["sha256"], "trust_first_download": not item["sha256"]}
            yield from _source(node, {"type": "url", **source}, **flags)
            continue
        # Also for one that is in place, since another may move it.
        yield replace(need, optional=item["optional"])


_NEEDS: dict[str, Callable[[Node, Step], Iterator[Need]]] = {
    "rdma": _rdma,
    "gdrcopy": _gdrcopy,
    "python_env": _python_env,
    "nvshmem": _nvshmem,
    "sglang_rocm": _sglang_rocm,
    "extras": _extras,
    "ssh_mesh": _ssh_mesh,
}
