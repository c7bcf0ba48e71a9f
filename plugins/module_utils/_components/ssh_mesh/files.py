"""Where the mesh's files are, and what they say."""

from __future__ import annotations

import ipaddress
import shlex
from collections import Counter
from pathlib import Path

from ..._base.sysroot import natural_order
from ..._runtime.changes import HEADER
from .roster import Member, Roster, active

UNIT = "gpufabric-mesh.service"
PID_FILE = "/run/gpufabric-mesh.pid"
CLIENT_CONFIG = Path("/etc/ssh/ssh_config.d/gpufabric-mesh.conf")
SSHD = "/usr/sbin/sshd"  # under this name it follows /etc/pam.d/sshd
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
        self.environment = Path(prefix, "env.sh")

    def written(self) -> list[Path]:
        own = [self.roster, self.sshd_config, self.authorized_keys, self.known_hosts, self.session, self.hostfile]
        return [*own, CLIENT_CONFIG]


def sshd_config(folder: MeshFolder, user: str, address: str, port: int) -> str:
    return f"""{HEADER}Port {port}
ListenAddress {address}
HostKey "{folder.keys}/host"
PidFile {PID_FILE}
AuthorizedKeysFile "{folder.authorized_keys}"
AllowUsers {user}
AuthenticationMethods publickey
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin {"prohibit-password" if user == "root" else "no"}
UsePAM yes
PrintMotd no
AcceptEnv LANG LC_*
# An agent may offer many keys before ours, and a launcher opens many connections at once.
MaxAuthTries 20
MaxStartups 256
Subsystem sftp /usr/lib/openssh/sftp-server
ForceCommand {shlex.quote(str(folder.session))}
"""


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


def authorized_keys(roster: Roster) -> str:
    return "".join(f'from="{entry["address"]}" {entry["user_key"]} {name}\n' for name, entry in _ordered(roster))


def known_hosts(roster: Roster) -> str:
    return "".join(f"[{entry['address']}]:{entry['port']} {entry['host_key']}\n" for name, entry in _ordered(roster))


def hostfile(roster: Roster) -> str:
    """The one form that both Open MPI and DeepSpeed accept."""
    return "".join(f"{name} slots={entry['slots']}\n" for name, entry in _ordered(roster))


def client_config(folder: MeshFolder, roster: Roster, user: str, address: str) -> str:
    """Only that user's logins as that user go over the mesh. Their own ~/.ssh/config is read first, and wins."""
    members = _ordered(roster)
    # Open MPI drops the domain from a name.
    others = {name: {entry["address"], _short(name)} - {name} for name, entry in members}
    claims = Counter(alias.lower() for name, entry in members for alias in (name, *others[name]))
    blocks = [HEADER]
    for name, entry in members:
        aliases = [name, *sorted(alias for alias in others[name] if claims[alias.lower()] == 1)]
        blocks.append(f"""Match localuser {user} user {user} originalhost {",".join(aliases)}
  HostName {entry["address"]}
  Port {entry["port"]}
  BindAddress {address}
  IdentityFile "{folder.keys}/user"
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
