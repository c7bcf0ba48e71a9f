# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: hostfile
short_description: Use a launcher's hostfile as the inventory
author: The gpufabric maintainers (!UNKNOWN)
description:
  - Reads the host lists of Open MPI, MPICH, DeepSpeed, pdsh, Slurm, PBS and parallel-ssh, under any file name.
  - Every host joins the group C(gpu_nodes), and gets C(slots) where the file tells it.
    Other C(key=value) pairs become host variables. Their values are text, never templates.
  - A bad line stops the run with its number and the cause.
  - INI files with sections, YAML, JSON, TOML and scripts are left to Ansible's own plugins.
notes:
  - List this plugin in C(enable_plugins) before C(script), C(yaml) and C(ini).
options:
  colon:
    description: What C(N) means in C(host:N).
    type: str
    default: auto
    choices:
      auto: The SSH port if it is 22, or 1024 and above, or the line has C(user@) or an C(ansible_) variable.
        Otherwise slots up to 128, and an error above.
      port: Always the SSH port, as for parallel-ssh.
      slots: Always slots, as for MPICH.
    env:
      - name: GPUFABRIC_HOSTFILE_COLON
    ini:
      - section: gpufabric
        key: hostfile_colon
"""

EXAMPLES = r"""
# ansible-playbook site.yml -i hostfile, where hostfile holds:
#
#   gpu[01-04] slots=8
#   gpu05:8
#   admin@gpu06:2222 rack=b2
"""

import os
from pathlib import Path
from typing import Any

from ansible import template
from ansible.errors import AnsibleError
from ansible.plugins.inventory import BaseInventoryPlugin

from ..plugin_utils._config.text import decode
from ..plugin_utils._hostfile import detect, names, parser
from ..plugin_utils._hostfile.errors import HostfileError


class InventoryModule(BaseInventoryPlugin):
    NAME = "gpufabric.stack.hostfile"

    def verify_file(self, path: str) -> bool:
        if not super().verify_file(path):
            return False
        # A pipe can be read only once, so parse() judges it.
        return Path(path).is_fifo() or (os.path.isfile(path) and detect.is_hostfile(decode(_read(path)), path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            hostfile = parser.parse(self._text(path), self._colon())
        except HostfileError as error:
            # After any Exception Ansible tries its INI plugin, which makes hosts of bad lines.
            where = f"{path}, line {error.line}" if error.line else path
            raise SystemExit(f"ERROR: hostfile {where}: {error}") from None
        for line, warning in hostfile.warnings:
            self.display.warning(f"hostfile {path}, line {line}: {warning}")
        inventory.add_group(names.GROUP)
        for name, variables in hostfile.hosts.items():
            inventory.add_host(name, group=names.GROUP)
            for key, value in variables.items():
                inventory.set_variable(name, key, _literal(value))

    def _colon(self) -> str:
        try:
            self.set_options()
            return self.get_option("colon")
        except AnsibleError:
            raise HostfileError("GPUFABRIC_HOSTFILE_COLON (hostfile_colon) must be auto, port or slots") from None

    def _text(self, path: str) -> str:
        data = _read(path)
        if len(data) > parser.MAX_BYTES:
            raise HostfileError(f"it is larger than the limit of {parser.MAX_BYTES // 2**20} MiB")
        encrypted = data.startswith(b"$ANSIBLE_VAULT;")
        text = decode(self._decrypt(path) if encrypted else data)
        if detect.is_hostfile(text, path):
            return text
        if encrypted:
            raise AnsibleError("not a hostfile")  # the next plugin's turn
        raise HostfileError("only hostfiles are read from a pipe; save this inventory as a file")

    def _decrypt(self, path: str) -> bytes:
        try:
            plain = self.loader.get_real_file(path)
        except AnsibleError as error:
            raise HostfileError(f"it cannot be decrypted: {error}") from None
        try:
            return Path(plain).read_bytes()
        finally:
            self.loader.cleanup_tmp_file(plain)


def _read(path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read(parser.MAX_BYTES + 1)


def _literal(value: str | int) -> str | int:
    """From 2.19 on, Ansible renders only text marked as trusted. Before, it renders all that is not marked unsafe."""
    if hasattr(template, "trust_as_template") or not any(mark in str(value) for mark in "{#"):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)
