"""Run other programs: never through a shell, always with a deadline, and as the right user."""

from __future__ import annotations

import contextlib
import os
import pwd
import signal
import subprocess
from typing import IO, Callable, Mapping, MutableMapping, NamedTuple, Sequence

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOBODY = 65534
NOT_STARTED = 127
TIMED_OUT = 124
# Programs prefer these to HOME.
OWN_FOLDERS = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR")


class Completed(NamedTuple):
    rc: int
    stdout: str
    stderr: str

    @property
    def last_line(self) -> str:
        """What the program said last, which is where most of them state their error."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return lines[-1][:500] if lines else f"exit status {self.rc}"


def run(
    argv: Sequence[str],
    *,
    timeout: float = 30,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    uid: int | None = None,
    stdin: str | None = None,
    log: IO[bytes] | None = None,
    inherit: bool = True,
) -> Completed:
    """Run argv with env, added to ours if it may inherit. Root becomes uid first. With log, the output goes there."""
    switch = uid is not None and uid != 0 and os.geteuid() == 0
    full_env = {**os.environ, "LC_ALL": "C.UTF-8", "PATH": f"{os.environ.get('PATH', '/usr/bin')}:{SYSTEM_PATH}"}
    if switch and uid is not None:
        log_in(full_env, uid)
    try:
        child = subprocess.Popen(
            list(argv),
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=log or subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            env={**(full_env if inherit else {}), **(env or {})},
            cwd=cwd or "/",
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            preexec_fn=become(uid) if switch and uid is not None else None,  # noqa: PLW1509 (3.8 has no user=)
        )
    except OSError as error:
        return Completed(NOT_STARTED, "", f"{argv[0]}: {error.strerror}")
    try:
        stdout, stderr = child.communicate(stdin, timeout=timeout)
    except subprocess.TimeoutExpired:
        # No wait follows: a process stuck in a driver does not die.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        return Completed(TIMED_OUT, "", f"{os.path.basename(argv[0])} did not finish in {timeout:g} s")
    return Completed(child.returncode, stdout or "", stderr or "")


def let_go() -> None:
    """Of the current folder and the standard streams, which would keep SSH open."""
    os.chdir("/")
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)


def become(uid: int) -> Callable[[], None]:
    """A function that turns a root process into uid for good."""
    account = _account(uid)
    gid = account.pw_gid if account else uid
    groups = os.getgrouplist(account.pw_name, gid) if account else [gid]

    def switch() -> None:
        os.setgroups(groups)
        os.setgid(gid)
        os.setuid(uid)

    return switch


def log_in(env: MutableMapping[str, str], uid: int) -> None:
    """Make env that of uid: nothing in it leads to the folders of the user that it came from."""
    account = _account(uid)
    name, home = (account.pw_name, account.pw_dir) if account else (str(uid), "/nonexistent")
    for variable in OWN_FOLDERS:
        env.pop(variable, None)
    env.update({"HOME": home, "USER": name, "LOGNAME": name})


def _account(uid: int) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        return None
