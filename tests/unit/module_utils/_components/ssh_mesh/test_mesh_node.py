"""The mesh on a node, with the real ssh and ssh-keygen. Nothing connects anywhere."""

import getpass
import json
import os
import shutil

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh import keygen, logins, server
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.files import MeshFolder
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.keys import read_keys
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.roster import digest
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

USER = getpass.getuser()
needs_openssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH's client is not installed")
HARMS = {
    "emptied": lambda file: file.write_bytes(b""),
    "halved": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "swapped": lambda file: file.write_bytes(
        file.with_name(f"{'user' if file.stem == 'host' else 'host'}{file.suffix}").read_bytes()
    ),
}


@needs_openssh
@pytest.mark.parametrize(
    ("name", "harm"),
    [
        *((name, harm) for name in ("host", "user", "host.pub", "user.pub") for harm in HARMS.values()),
        ("user", lambda file: file.chmod(0o644)),
        ("host", lambda file: file.write_bytes(file.read_bytes()[:-1])),
    ],
)
def test_a_damaged_key_is_replaced(tmp_path, monkeypatch, name, harm):
    monkeypatch.setattr(keygen, "ensure_openssh", lambda context: None)
    context, folder = Context({"prefix": str(tmp_path)}), MeshFolder(str(tmp_path))
    keygen.ensure_keys(context, USER, None)
    keygen.switch_keys(folder)
    shutil.rmtree(folder.next_keys)
    old = read_keys(folder)
    assert keygen.ensure_keys(context, USER, None) == {"changed": False}
    harm(folder.keys / name)
    assert read_keys(folder) is None
    assert keygen.ensure_keys(context, USER, None) == {"changed": True}
    assert read_keys(folder) not in (None, old)


def log_in(tmp_path, monkeypatch, script):
    """script stands in for ssh."""
    (tmp_path / "ssh").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return logins.try_logins(USER, ["gpu02"], {"gpu02": 22345}, 10)["gpu02"]


def test_a_terminal_title_from_the_users_shell_fails_no_login(tmp_path, monkeypatch):
    script = r"""printf '\033]0;gpu02\007'; for last; do :; done; SSH_CONNECTION='a 1 b 22345' sh -c "$last" """
    assert log_in(tmp_path, monkeypatch, script).get("port") == 22345


@needs_openssh
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("# Include {}", logins.NOT_INCLUDED),
        ("Host other\nInclude {}", logins.NOT_INCLUDED),
        ("Port 2222\nInclude {}", f"ssh goes to port 2222 instead of 22345: {logins.OVERRIDDEN}"),
        ("Include {}", "refused"),
    ],
)
def test_a_login_that_misses_the_mesh_says_why(tmp_path, monkeypatch, config, cause):
    monkeypatch.setattr(logins, "CLIENT_CONFIG", tmp_path / "mesh.conf")
    (tmp_path / "mesh.conf").write_text("Host gpu02\n  Port 22345\n")
    (tmp_path / "mesh.conf").chmod(0o644)
    (tmp_path / "config").write_text(config.format(tmp_path / "mesh.conf") + "\n")
    script = f'[ "$1" != -G ] || exec {shutil.which("ssh")} -F {tmp_path}/config "$@"; echo refused >&2; exit 255'
    assert log_in(tmp_path, monkeypatch, script) == {"error": cause}


def test_a_run_that_was_overtaken_leaves_the_other_runs_members(tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(server, "_join", lambda *arguments: written.append(arguments[4]))
    seen, ours, theirs = ({name: {"removed": True, "serial": 2}} for name in ("seen", "ours", "theirs"))

    def ensure(held):
        (tmp_path / "mesh").mkdir(exist_ok=True)
        (tmp_path / "mesh/members.json").write_text(json.dumps({"members": held}))
        server.ensure_mesh(Context({"prefix": str(tmp_path)}), USER, "192.0.2.1", 22345, ours, "present", digest(seen))

    with pytest.raises(Problem, match="another run has changed the mesh's members"):
        ensure(theirs)
    assert not written
    ensure(seen)
    ensure(ours)
    assert written == [ours, ours]
