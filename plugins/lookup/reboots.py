# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: reboots
short_description: The hosts that this run is to reboot
description:
  - For gpufabric's own plays. Gives a pattern that matches nothing when there are none.
author: The gpufabric maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Reboot
  hosts: "{{ lookup('gpufabric.stack.reboots') }}"
"""

RETURN = r"""
_raw:
  description: The host patterns.
  type: list
  elements: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._store.state import FleetState


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[list[str]]:
        return [FleetState().read("reboots").get("hosts") or ["!all"]]
