"""The findings about the SSH mesh."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, conflict, failure

ENTRIES = by_id(
    Entry(
        "mesh_login_failed",
        "error",
        "a login over the mesh fails",
        "Run site.yml on both nodes. Then check firewalls, and the PAM account rules of sshd.",
    ),
    Entry(
        "memlock_limited",
        "warning",
        "jobs over the mesh cannot lock enough memory",
        "Look in the peer's /etc/security/limits.d.",
    ),
    Entry(
        "mesh_member_unknown",
        "warning",
        "ssh_mesh_remove names a node that the mesh does not know",
        "Spell it as mesh/hostfile under the prefix does, or take it out of ssh_mesh_remove.",
    ),
    conflict(
        "mesh_user_missing",
        "the mesh's user does not exist on the node",
        "Create the user, or set ssh_mesh_user to one that exists.",
    ),
    conflict(
        "mesh_address_missing",
        "the node has no address for the mesh",
        "Set ssh_mesh_address to an address or network of the node's.",
    ),
    failure(
        "mesh_member_invalid",
        "the keys, address or slots of a member of the mesh are malformed",
        "Check that member's ssh_mesh_ settings and keys, and run site.yml on it.",
    ),
    failure(
        "mesh_keygen_failed", "ssh-keygen could not make the mesh's keys", "Install openssh-client, and run again."
    ),
    failure("mesh_port_taken", "another program listens on the mesh's port", "Stop it, or set ssh_mesh_port."),
    failure(
        "mesh_config_refused",
        "OpenSSH refuses the mesh's configuration",
        "Read its message in the evidence, and change the ssh_mesh_ setting that it names.",
    ),
    failure(
        "mesh_sshd_failed",
        "the mesh's sshd does not start",
        "Read its journal with the command that the finding gives.",
    ),
)
