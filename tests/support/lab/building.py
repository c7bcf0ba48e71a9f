"""What the tests of compiled components share."""

import difflib
from dataclasses import replace

from support.lab.environments import python_home
from support.lab.machines import H100_PAIR
from support.lab.repositories import real_deepep_source

PYTHON = "/opt/env/bin/python"
SITE = "/opt/env/lib/python3.11/site-packages"
HOLD = "/run/lab-hold-build"
BUILT = ("gdrcopy", "deepep", "mscclpp")  # of the default components


def settings(lab, component="deepep", project=None, **more):
    source = {f"{component}_repo": project.url, f"{component}_version": project.commit} if project else {}
    common = {"gpufabric_index_url": lab.index_url, "gpufabric_python": PYTHON, "gpufabric_components": component}
    return {**common, **source, **more}


def default_settings(lab, changes=None):
    """For every default component, from the stand-ins. changes has what Project.change takes, by project."""
    projects = {name: lab.project(name) for name in (*BUILT, "download")}
    for name, files in (changes or {}).items():
        projects[name].change(files)
    projects["gdrcopy"].tag("v2.5.2")
    source = {"repo": projects["download"].url, "version": projects["download"].commit}
    return {
        **settings(lab, "mscclpp", projects["mscclpp"]),
        **settings(lab, "deepep", projects["deepep"]),
        "gpufabric_components": "auto",
        "gdrcopy_repo": projects["gdrcopy"].url,
        "mscclpp_downloads": dict.fromkeys(("json", "nanobind", "dlpack"), source),
    }


def add_node_for_real_deepep(lab, name, release="13"):
    machine = replace(H100_PAIR, driver_version="590.48.01", driver_cuda="13.1")
    return lab.add(name, machine, release=release, toolkit="13.1", torch=True)


def real_deepep_settings(lab):
    wanted = settings(lab, deepep_preset="v2.5", deepep_src=real_deepep_source(), python_env_nccl="2.32.3")
    return {**wanted, "deepep_build_env": {"EP_PACKAGE_NAME": "deep_ep"}}  # this upload gives itself another name


def make_shared_environment(node):
    """Alice's, on the network file system /mnt/nfs. It borrows the node's torch, which is too large to copy."""
    node.run("chown", "alice:", "/mnt/nfs")
    node.run(PYTHON, "-m", "venv", "--without-pip", "/mnt/nfs/env", user="alice")
    node.write("/mnt/nfs/env/lib/python3.11/site-packages/torch.pth", SITE, user="alice")
    torchrun = node.read("/opt/env/bin/torchrun").replace("/opt/env/", "/mnt/nfs/env/")
    node.write("/mnt/nfs/env/bin/torchrun", torchrun, mode=0o755, user="alice")


def add_node_with_conda(lab, name="gpu01"):
    """The conda environment borrows the node's torch, which is too large to copy."""
    folder = lab.shared_folder(f"conda-{name}", seed=python_home("3.11"))
    node = lab.add(name, torch=True, shared={"/opt/conda/envs/sglang": folder})
    node.run("chown", "-R", "alice:", "/opt/conda/envs/sglang")
    node.write("/opt/conda/envs/sglang/lib/python3.11/site-packages/torch.pth", SITE, user="alice")
    return node


def builds(lab):
    """Everything that was compiled in the lab, by node."""
    return {name: node.builds() for name, node in lab.nodes.items() if node.builds()}


def evaluate(node, module, expression, python=PYTHON):
    return node.run(python, "-c", f"import {module}; print({expression})", user="alice").stdout.strip()


def timeout_patch(seconds, project):
    """A patch of the stand-in DeepEP, whose effect deep_ep.cpu_timeout() shows."""
    path = "csrc/kernels/configs.cuh"
    old = (project.checkout / path).read_text()
    new = old.replace("NUM_CPU_TIMEOUT_SECS 100\n", f"NUM_CPU_TIMEOUT_SECS {seconds}\n")
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))
