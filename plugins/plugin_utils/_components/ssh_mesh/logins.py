"""Judge the test logins over the mesh."""

from __future__ import annotations

from collections.abc import Mapping

from ....module_utils._base.finding import Finding, Severity
from ....module_utils._components.ssh_mesh.files import CLIENT_CONFIG
from ....module_utils._components.ssh_mesh.logins import NOT_INCLUDED, OVERRIDDEN, Login
from ..._model.component import Judgement
from ..._model.node import Target

REMEDIES = {
    NOT_INCLUDED: f"Make `Include {CLIENT_CONFIG.parent}/*.conf` the first line of /etc/ssh/ssh_config.",
    OVERRIDDEN: "Find that Port line with ssh -G -v PEER, as the mesh's user, and keep it from matching the members.",
}


def judge_logins(target: Target, ports: Mapping[str, int], logins: Mapping[str, Login]) -> Judgement:
    judgement, failures = Judgement(for_report={"mesh_logins": dict(logins)} if logins else {}), {}
    for peer, login in logins.items():
        if "error" in login:
            failures[peer] = login["error"]
        elif login["port"] != ports.get(peer, login["port"]):
            failures[peer] = f"ssh went to port {login['port']}: {OVERRIDDEN}"
        elif login["memlock"] == "unlimited" or "job_env" not in target.steps:
            continue
        elif target.node_is_container:
            judgement.not_tested.append(
                "unlimited memlock: the container's limit holds (start it with --ulimit memlock=-1)"
            )
        else:
            summary, remedy = "jobs over the mesh cannot lock enough memory", "Look in its /etc/security/limits.d."
            evidence = f"{peer} gives {login['memlock']} KiB"
            judgement.findings.append(Finding("memlock_limited", "warning", summary, evidence, remedy))
    if failures:
        # When the next node lets it in, the fault is the first one's.
        severity: Severity = "error" if len(failures) == len(logins) else "warning"
        evidence = "\n".join(f"to {peer}: {cause}" for peer, cause in failures.items())
        remedy = "Run site.yml on both nodes. Then check firewalls, and the PAM account rules of sshd."
        remedy = next((cure for cause, cure in REMEDIES.items() if cause in evidence), remedy)
        judgement.findings.append(
            Finding("mesh_login_failed", severity, "a login over the mesh fails", evidence, remedy)
        )
    return judgement
