"""The test logins over the mesh."""

from __future__ import annotations

import pwd
import re
from typing import TypedDict, Union, final

from ..._base.process import run


@final
class LoggedIn(TypedDict):
    memlock: str  # as `ulimit -l` gives it
    port: int


class LoginFailed(TypedDict):
    error: str


Login = Union[LoggedIn, LoginFailed]


def try_logins(user: str, peers: list[str], timeout: int) -> dict[str, Login]:
    """As a launcher would, with no flag that chooses the port, the key or the host key."""
    results: dict[str, Login] = {}
    for peer in peers:
        argv = ["ssh", "-oBatchMode=yes", "-oControlPath=none", f"-oConnectTimeout={timeout}", "--", peer]
        command = "sh -c 'echo mesh $(ulimit -l) $SSH_CONNECTION'"
        outcome = run([*argv, command], uid=pwd.getpwnam(user).pw_uid, timeout=2 * timeout, env={"SSH_AUTH_SOCK": ""})
        answer = re.search(r"^mesh (\S+) .* (\d+)$", outcome.stdout, re.MULTILINE)
        results[peer] = {"memlock": answer[1], "port": int(answer[2])} if answer else {"error": outcome.last_line}
        if answer:
            break
    return results
