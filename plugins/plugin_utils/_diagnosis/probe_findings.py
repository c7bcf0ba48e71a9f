"""Judge the probes of the RDMA devices and of the mesh."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._base.finding import Finding
from .._model.component import Node


def judge_logins(node: Node, logins: Mapping[str, Any], not_tested: list[str]) -> Iterator[Finding]:
    ports, failures = node.steps["ssh_mesh"].parameters["peers"], {}
    for peer, login in logins.items():
        if "error" in login:
            failures[peer] = login["error"]
        elif login["port"] != ports.get(peer, login["port"]):
            failures[peer] = f"ssh went to port {login['port']}; the user's own SSH config overrides the mesh's"
        elif login["memlock"] != "unlimited" and "job_env" in node.steps:
            if node.in_container:
                not_tested.append("unlimited memlock: the container's limit holds (start it with --ulimit memlock=-1)")
            else:
                summary, evidence = (
                    "jobs over the mesh cannot lock enough memory",
                    f"{peer} gives {login['memlock']} KiB",
                )
                yield Finding("memlock_limited", "warning", summary, evidence, "Look in its /etc/security/limits.d.")
    if failures:
        # When the next node lets it in, the fault is the first one's.
        severity = "error" if len(failures) == len(logins) else "warning"
        evidence = "\n".join(f"to {peer}: {cause}" for peer, cause in failures.items())
        remedy = "Run site.yml on both nodes. Then check firewalls, and the PAM account rules of sshd."
        yield Finding("mesh_login_failed", severity, "a login over the mesh fails", evidence, remedy)


def judge_verbs(verbs: Mapping[str, Any], ports: list[dict[str, Any]], not_tested: list[str]) -> Iterator[Finding]:
    if verbs["error"]:
        remedy = "Install libibverbs and its providers from one source."
        yield Finding("verbs_not_loadable", "error", "the verbs libraries do not load", verbs["error"], remedy)
    elif ports and not verbs["device_files"]:
        not_tested.append("opening the RDMA devices: there is no /dev/infiniband/uverbs*")
