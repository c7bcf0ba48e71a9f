# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: rollout
short_description: The hosts and batch sizes of a staged change
description:
  - For gpufabric's own plays. The hosts are a pattern that matches nothing when no change is staged.
author: The gpufabric maintainers (!UNKNOWN)
options:
  _terms:
    description: V(hosts) or V(sizes).
    required: true
"""

EXAMPLES = r"""
- name: Roll out
  hosts: "{{ lookup('gpufabric.stack.rollout', 'hosts') }}"
  serial: "{{ lookup('gpufabric.stack.rollout', 'sizes') }}"
"""

RETURN = r"""
_raw:
  description: The list that was asked for.
  type: list
  elements: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._store.state import FleetState


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[list[str]]:
        return [FleetState().read("rollout").get(terms[0]) or {"hosts": ["!all"], "sizes": ["1"]}[terms[0]]]
