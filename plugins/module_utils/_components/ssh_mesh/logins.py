"""The test logins over the mesh."""

from __future__ import annotations

import pwd
import re
from typing import Mapping, Sequence, TypedDict, Union, final

from ..._base.process import run
from .files import CLIENT_CONFIG

NOT_INCLUDED = "ssh does not read the mesh's settings, because /etc/ssh/ssh_config has no Include of them for this host"
OVERRIDDEN = "an earlier setting in ~/.ssh/config or /etc/ssh overrides the mesh's"


@final
class LoggedIn(TypedDict):
    memlock: str  # as `ulimit -l` gives it
    port: int


class LoginFailed(TypedDict):
    error: str


Login = Union[LoggedIn, LoginFailed]


def try_logins(
    user: str, peers: list[str], ports: Mapping[str, int], timeout: int, others: Sequence[str] = ()
) -> dict[str, Login]:
    """The further users try the node that has let the first one in."""
    results = _try_as(user, peers, ports, timeout)
    for peer in [peer for peer, login in results.items() if "error" not in login]:
        logins = {name: _try_as(name, [peer], ports, timeout)[peer] for name in others}
        if errors := [f"as {name}: {login['error']}" for name, login in logins.items() if "error" in login]:
            results[peer] = {"error": "; ".join(errors)}
    return results


def _try_as(user: str, peers: list[str], ports: Mapping[str, int], timeout: int) -> dict[str, Login]:
    """As a launcher would, with no flag that chooses the port, the key or the host key."""
    results: dict[str, Login] = {}
    uid = pwd.getpwnam(user).pw_uid
    for peer in peers:
        argv = ["ssh", "-oBatchMode=yes", "-oControlPath=none", f"-oConnectTimeout={timeout}", "--", peer]
        command = "sh -c 'echo; echo mesh $(ulimit -l) $SSH_CONNECTION'"  # a .bashrc may leave a line open
        outcome = run([*argv, command], uid=uid, timeout=2 * timeout, env={"SSH_AUTH_SOCK": ""})
        answer = re.search(r"^mesh (\S+) .* (\d+)$", outcome.stdout, re.MULTILINE)
        results[peer] = {"memlock": answer[1], "port": int(answer[2])} if answer else {"error": outcome.last_line}
        if (not answer or int(answer[2]) != ports[peer]) and (cause := _misdirection(uid, peer, ports[peer], timeout)):
            results[peer] = {"error": cause}
        elif answer:
            break
    return results


def _misdirection(uid: int, peer: str, port: int, timeout: int) -> str | None:
    """Why ssh does not go to the mesh at all, by its own account. It does not connect for this."""
    told = run(["ssh", "-G", "-vvv", "--", peer], uid=uid, timeout=timeout)
    chosen = re.search(r"^port (\d+)$", told.stdout, re.MULTILINE)
    if not chosen or int(chosen[1]) == port:
        return None
    # A file that is included under another host's block is only parsed, and its line says so at the end.
    if not re.search(rf"Including file {re.escape(str(CLIENT_CONFIG))} depth \d+$", told.stderr, re.MULTILINE):
        return NOT_INCLUDED
    return f"ssh goes to port {chosen[1]} instead of {port}: {OVERRIDDEN}"
