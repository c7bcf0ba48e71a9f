"""Write the mesh's files and keep its sshd running. Sessions are processes of their own, so none is ever ended."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import time
from pathlib import Path
from typing import ContextManager, Sequence

from ..._base.files import locked, read_text, remove, running_pid, trusted_folder, write_atomically
from ..._base.problem import Problem
from ..._base.process import run
from ..._runtime.changes import UNITS, Changes
from ..._runtime.context import Context
from ..._runtime.records import ModuleResult
from . import files
from .files import CLIENT_CONFIG, HOLD_RUN_FOLDER, PID_FILE, RELEASE_RUN_FOLDER, RUN_FOLDER, SSHD, UNIT, MeshFolder
from .healthy import left_out, without
from .keygen import ensure_openssh, switch_keys
from .keys import folder_in_use, has_next_keys
from .roster import FORMAT, USER, Roster, digest, held_roster, is_valid

START_SECONDS = 30
# There from before the files change until sshd has read them, so that a killed run's reload is made up for.
RELOAD_DUE = Path("/run/gpufabric-mesh.reload")


def ensure_mesh(
    context: Context,
    user: str,
    address: str,
    port: int,
    members: Roster,
    state: str,
    replaces: str | None = None,
    others: Sequence[str] = (),
) -> ModuleResult:
    if malformed := [name for name, entry in members.items() if not is_valid(name, entry)] + [
        name for name in others if not USER.fullmatch(name)
    ]:
        remedy = "Give each member an address, a port, a host_key, a user_key, slots and a serial, and nothing else."
        raise Problem("mesh_member_invalid", "a member of the mesh is malformed", ", ".join(malformed), remedy)
    changes, folder = Changes(context), MeshFolder(context.prefix)
    with holding(context):
        if state == "absent":
            leave(changes, folder)
        else:
            _refuse_if_overtaken(folder, members, replaces)
            _join(changes, folder, user, (address, port), members, others)
    return changes.result()


def holding(context: Context) -> ContextManager[None]:
    """Keeps other runs away from the mesh's files."""
    if context.check_mode:
        return contextlib.nullcontext()
    return locked(trusted_folder(context.prefix, "mesh"), context.lock_timeout)


def _refuse_if_overtaken(folder: MeshFolder, members: Roster, replaces: str | None) -> None:
    """Members that were worked out from an older list would drop what another run added, or undo its removals."""
    if replaces and digest(held_roster(folder.roster)) not in (replaces, digest(members)):
        evidence = f"{folder.roster} was changed after this run read it, and is left as it is"
        remedy = "Run again on the whole mesh when the other run has ended."
        raise Problem("not_converged", "another run has changed the mesh's members", evidence, remedy)


def _join(
    changes: Changes, folder: MeshFolder, user: str, endpoint: tuple[str, int], members: Roster, others: Sequence[str]
) -> None:
    server = files.sshd_config(folder, user, *endpoint, others)
    client = files.client_config(folder, members, user, endpoint[0], others)
    if not changes.context.check_mode:
        ensure_openssh(changes.context)
        _validate(folder, server, client, endpoint)
    new_keys = has_next_keys(folder)
    reload_due = new_keys or read_text(folder.sshd_config) != server or RELOAD_DUE.exists()
    if reload_due and not changes.context.check_mode:
        RELOAD_DUE.touch()
    if new_keys and changes.note(folder.keys, "", "new keys\n"):
        switch_keys(folder)
    if not changes.context.check_mode:
        remove(folder.next_keys)
    changes.write(folder.session, files.session_script(folder), 0o755)
    changes.write(folder.authorized_keys, files.authorized_keys(members))
    _write_others_keys(changes, folder, members, others)
    changes.write(folder.known_hosts, files.known_hosts(members))
    changes.write(folder.healthy, without(files.hostfile(members), left_out(folder) or ()))
    changes.write(folder.hostfile, files.hostfile(members))
    changes.write(CLIENT_CONFIG, client)
    changes.write(folder.sshd_config, server)
    changes.write(folder.roster, json.dumps({"format": FORMAT, "members": members}, indent=1, sort_keys=True))
    if _has_systemd():
        changes.boot_unit(UNIT, files.unit(folder))
    pid = running_pid(PID_FILE, "sshd")
    if (pid is None or reload_due) and changes.note("sshd", "", "reloaded\n" if pid else "started\n"):
        os.kill(pid, signal.SIGHUP) if pid else _start(folder)
        _await_banner(endpoint)
        remove(RELOAD_DUE)
    # systemd may still have an earlier release's unit loaded. A container may not be allowed to mount.
    if _has_systemd() and not changes.context.check_mode and not _run_folder_is_held():
        run(HOLD_RUN_FOLDER)


def _write_others_keys(changes: Changes, folder: MeshFolder, members: Roster, others: Sequence[str]) -> None:
    wanted = {folder.authorized_keys_of(name): files.authorized_keys(members, name) for name in others}
    for path in sorted({*folder.path.glob(folder.authorized_keys_of("*").name), *wanted}):
        changes.write(path, wanted.get(path))


def leave(changes: Changes, folder: MeshFolder) -> None:
    pid = running_pid(PID_FILE, "sshd")
    if pid and changes.note("sshd", "running\n", "stopped\n"):
        os.kill(pid, signal.SIGTERM)
    if (UNITS / UNIT).exists() and not changes.context.check_mode and _run_folder_is_held():
        run(RELEASE_RUN_FOLDER)
    changes.boot_unit(UNIT, None)
    _write_others_keys(changes, folder, {}, ())
    for path in (*folder.written(), folder.healthy):
        changes.write(path, None)
    for keys in (folder.keys, folder.next_keys):
        if keys.exists() and changes.note(keys, "keys\n", ""):
            remove(keys)


def _validate(folder: MeshFolder, server: str, client: str, endpoint: tuple[str, int]) -> None:
    """A bad client file would break every ssh on the node, and a reload onto a taken port would end the server."""
    Path(RUN_FOLDER).mkdir(exist_ok=True)
    trial = folder.path / ".trial"
    keys = folder_in_use(folder)
    checks = ((server, [SSHD, "-t", "-h", str(keys / "host"), "-f"]), (client, ["ssh", "-G", "localhost", "-F"]))
    for text, argv in checks:
        write_atomically(trial, text)
        outcome = run([*argv, str(trial)])
        remove(trial)
        if outcome.rc != 0:
            remedy = "Nothing was changed. The mesh needs OpenSSH 8.2 or later."
            raise Problem(
                "mesh_config_refused", f"{argv[0]} refuses the mesh's configuration", outcome.last_line, remedy
            )
    ours = running_pid(PID_FILE, "sshd") and f"\nPort {endpoint[1]}\n" in (read_text(folder.sshd_config) or "")
    if not ours and _banner(endpoint) is not None:
        evidence = f"something listens on {endpoint[0]} port {endpoint[1]}"
        raise Problem("mesh_port_taken", "the mesh's port is in use", evidence, "Stop it, or set ssh_mesh_port.")


def _run_folder_is_held() -> bool:
    return f"/sshd {RUN_FOLDER} " in (read_text(Path("/proc/self/mountinfo")) or "")


def _has_systemd() -> bool:
    return os.path.isdir("/run/systemd/system")


def _start(folder: MeshFolder) -> None:
    outcome = run(["systemctl", "restart", UNIT] if _has_systemd() else [SSHD, "-f", str(folder.sshd_config)])
    if outcome.rc != 0:
        raise _not_listening(outcome.last_line)


def _await_banner(endpoint: tuple[str, int]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ((_banner(endpoint) or b"").startswith(b"SSH-") and running_pid(PID_FILE, "sshd")):
        if time.monotonic() > deadline:
            raise _not_listening(f"no answer on {endpoint[0]} port {endpoint[1]}")
        time.sleep(0.1)


def _banner(endpoint: tuple[str, int]) -> bytes | None:
    """None when nothing listens."""
    try:
        with socket.create_connection(endpoint, timeout=5) as connection:
            try:
                return connection.recv(8)
            except OSError:
                return b""
    except OSError:
        return None


def _not_listening(evidence: str) -> Problem:
    return Problem("mesh_sshd_failed", "the mesh's sshd does not start", evidence, f"Read journalctl -u {UNIT}.")
