"""Where the mesh's files are, and what they say."""

from __future__ import annotations

import ipaddress
import shlex
from collections import Counter
from pathlib import Path
from typing import Sequence

from ..._base.sysroot import natural_order
from ..._runtime.changes import HEADER
from .roster import Member, Roster, active

UNIT = "gpufabric-mesh.service"
PID_FILE = "/run/gpufabric-mesh.pid"
CLIENT_CONFIG = Path("/etc/ssh/ssh_config.d/gpufabric-mesh.conf")
SSHD = "/usr/sbin/sshd"  # under this name it follows /etc/pam.d/sshd
OTHERS = "of-"  # before a further user's name, in the names of that user's files
RUN_FOLDER = "/run/sshd"  # sshd refuses every login without it
# systemd deletes the folder when the system's ssh.service stops, unless it is a mount point. A drop-in for that
# service would take a reload of systemd.
HOLD_RUN_FOLDER = ("/bin/mount", "--bind", RUN_FOLDER, RUN_FOLDER)
RELEASE_RUN_FOLDER = ("/bin/umount", "--lazy", RUN_FOLDER)


class MeshFolder:
    def __init__(self, prefix: str) -> None:
        self.path = Path(prefix, "mesh")
        self.keys, self.next_keys = self.path / "keys", self.path / "keys.next"
        self.roster, self.sshd_config = self.path / "members.json", self.path / "sshd_config"
        self.authorized_keys, self.known_hosts = self.path / "authorized_keys", self.path / "known_hosts"
        self.session, self.hostfile = self.path / "session", self.path / "hostfile"
        self.healthy = self.path / "hostfile.healthy"
        self.environment = Path(prefix, "env.sh")

    def authorized_keys_of(self, user: str) -> Path:
        return self.path / f"authorized_keys.{user}"

    def written(self, others: Sequence[str] = ()) -> list[Path]:
        own = [self.roster, self.sshd_config, self.authorized_keys, self.known_hosts, self.session, self.hostfile]
        return [*own, *map(self.authorized_keys_of, others), CLIENT_CONFIG]


def sshd_config(folder: MeshFolder, user: str, address: str, port: int, others: Sequence[str] = ()) -> str:
    """Each user has a file of keys, so that no one's key opens another's account."""
    theirs = "".join(
        f'Match User {name}\n  AuthorizedKeysFile "{folder.authorized_keys_of(name)}"\n' for name in others
    )
    return f"""{HEADER}Port {port}
ListenAddress {address}
HostKey "{folder.keys}/host"
PidFile {PID_FILE}
AuthorizedKeysFile "{folder.authorized_keys}"
AllowUsers {" ".join([user, *others])}
AuthenticationMethods publickey
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin {"prohibit-password" if "root" in (user, *others) else "no"}
UsePAM yes
PrintMotd no
AcceptEnv LANG LC_*
# An agent may offer many keys before ours, and a launcher opens many connections at once.
MaxAuthTries 20
MaxStartups 256
Subsystem sftp /usr/lib/openssh/sftp-server
ForceCommand {shlex.quote(str(folder.session))}
{theirs}"""


def session_script(folder: MeshFolder) -> str:
    """A command over SSH reads no profile, so the job environment is added here."""
    environment = shlex.quote(str(folder.environment))
    return f"""#!/bin/sh
{HEADER}[ ! -r {environment} ] || . {environment}
[ -n "${{SSH_ORIGINAL_COMMAND+set}}" ] || exec "$SHELL" -l
exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"
"""


def unit(folder: MeshFolder) -> str:
    return f"""[Unit]
Description=SSH server for the gpufabric mesh
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
# Not RuntimeDirectory, which would take the folder from the system's sshd when this one stops.
ExecStartPre=/bin/mkdir -p {RUN_FOLDER}
ExecStartPre=-{shlex.join(HOLD_RUN_FOLDER)}
ExecStart={SSHD} -D -f "{folder.sshd_config}"
ExecStopPost=-{shlex.join(RELEASE_RUN_FOLDER)}
KillMode=process
LimitMEMLOCK=infinity
TasksMax=infinity
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
"""


def authorized_keys(roster: Roster, other: str | None = None) -> str:
    """For the first user, or for another."""
    lines = []
    for name, entry in _ordered(roster):
        if key := entry.get("user_keys", {}).get(other) if other else entry["user_key"]:
            lines.append(f'from="{entry["address"]}" {key} {name}\n')
    return "".join(lines)


def known_hosts(roster: Roster) -> str:
    return "".join(f"[{entry['address']}]:{entry['port']} {entry['host_key']}\n" for name, entry in _ordered(roster))


def hostfile(roster: Roster) -> str:
    """The one form that both Open MPI and DeepSpeed accept."""
    return "".join(f"{name} slots={entry['slots']}\n" for name, entry in _ordered(roster))


def client_config(folder: MeshFolder, roster: Roster, user: str, address: str, others: Sequence[str] = ()) -> str:
    """Only a user's logins as that user go over the mesh. Their own ~/.ssh/config is read first, and wins."""
    keys = {user: "user", **{name: f"{OTHERS}{name}.key" for name in others}}
    return HEADER + "".join(_client_blocks(folder, roster, name, address, key) for name, key in keys.items())


def _client_blocks(folder: MeshFolder, roster: Roster, user: str, address: str, key: str) -> str:
    members = _ordered(roster)
    # Open MPI drops the domain from a name.
    others = {name: {entry["address"], _short(name)} - {name} for name, entry in members}
    claims = Counter(alias.lower() for name, entry in members for alias in (name, *others[name]))
    blocks = []
    for name, entry in members:
        aliases = [name, *sorted(alias for alias in others[name] if claims[alias.lower()] == 1)]
        blocks.append(f"""Match localuser {user} user {user} originalhost {",".join(aliases)}
  HostName {entry["address"]}
  Port {entry["port"]}
  BindAddress {address}
  IdentityFile "{folder.keys}/{key}"
  IdentityFile ~/.ssh/id_ed25519
  IdentityFile ~/.ssh/id_ecdsa
  IdentityFile ~/.ssh/id_rsa
  GlobalKnownHostsFile "{folder.known_hosts}" /etc/ssh/ssh_known_hosts
  StrictHostKeyChecking yes
""")
    return "".join(blocks)


def _short(name: str) -> str:
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        return name.partition(".")[0]


def _ordered(roster: Roster) -> list[tuple[str, Member]]:
    return sorted(active(roster).items(), key=lambda member: natural_order(member[0]))
