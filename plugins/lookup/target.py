# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: target
short_description: The host pattern that gpufabric's plays run on
description:
  - C(gpufabric_hosts) if it is set, else C(gpu_nodes), or C(all) for an inventory that has no groups.
  - The group C(gpufabric_builders) is added if there is one.
author: The gpufabric maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Run on the same nodes as gpufabric
  hosts: "{{ lookup('gpufabric.stack.target') }}"
"""

RETURN = r"""
_raw:
  description: The patterns.
  type: list
  elements: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._config.host_pattern import BUILDERS, target_pattern


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[list[str]]:
        builders = [BUILDERS] if variables["groups"].get(BUILDERS) else []
        return [[target_pattern(variables, self._templar.template), *builders]]
