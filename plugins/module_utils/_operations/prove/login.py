"""Whose job a test is, and how a program gets that user's rights, limits and variables."""

from __future__ import annotations

import os
import pwd
import re
from pathlib import Path

from ..._base.as_user import login_uid
from ..._base.files import read_text
from ..._base.process import SYSTEM_PATH, log_in

# It reads the profile that a job's login reads. What follows it stays arguments.
LOGIN_SHELL = ("bash", "-l", "-c", 'exec "$@"', "bash")


def login_shell(home: str | None) -> tuple[str, ...]:
    """With the home of a named environment, its job settings are read after the profile."""
    if home is None:
        return LOGIN_SHELL
    return (*LOGIN_SHELL[:3], '[ ! -r "$1" ] || . "$1"; shift; exec "$@"', "bash", f"{home}/env.sh")


def job_account(wanted: str | None, owner: int) -> str:
    """owner is the uid that controls the target Python. Raises LookupError with the reason."""
    own = os.geteuid()
    try:
        if wanted:
            account = pwd.getpwuid(int(wanted)) if wanted.isdigit() else pwd.getpwnam(wanted)
        else:
            account = pwd.getpwuid(own or owner or login_uid())
    except (KeyError, OverflowError, ValueError):
        raise LookupError(f"the node has no user {wanted or owner}") from None
    if own not in (0, account.pw_uid):
        raise LookupError(f"without sudo the ranks cannot run as {account.pw_name}; log in as that user")
    if account.pw_uid == 0 and owner != 0:
        raise LookupError(f"root does not run a Python environment that uid {owner} can change")
    return account.pw_name


def login_of(user: str | None) -> tuple[list[str], dict[str, str]]:
    """What goes before a command, and its environment. runuser applies the user's limits, as a login does."""
    if user is None or pwd.getpwnam(user).pw_uid == os.geteuid():
        env = dict(os.environ)
        if user and os.geteuid() == 0:  # sudo may keep the login's HOME, whose profile root must not run
            log_in(env, 0)
        return [], env
    lines = re.findall(r"(?m)^[ \t]*(?:export )?(\w+)=(.*)$", read_text(Path("/etc/environment")) or "")
    variables = {name: value.strip().strip("\"'") for name, value in lines}
    return ["runuser", "-u", user, "--"], {**variables, "PATH": f"{variables.get('PATH', '/usr/bin')}:{SYSTEM_PATH}"}
