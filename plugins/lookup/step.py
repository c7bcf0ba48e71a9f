# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: step
short_description: This node's part of the plan for a component
description:
  - For gpufabric's own roles. Needs M(gpufabric.stack.internal.plan) to have run.
author: The gpufabric maintainers (!UNKNOWN)
options:
  _terms:
    description: The component.
    required: true
"""

EXAMPLES = r"""
- name: Show what the role will be given
  ansible.builtin.debug:
    msg: "{{ lookup('gpufabric.stack.step', 'nvshmem').version }}"
"""

RETURN = r"""
_raw:
  description: C(pending), and if that is true the role's inputs and the C(context) for its modules.
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._actions.steps import current_step, state_key
from ..plugin_utils._config.settings import given_settings


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[Any]:
        template = self._templar.template
        return [current_step(state_key(variables), terms[0], lambda: given_settings(variables, template))]
