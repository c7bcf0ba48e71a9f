# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: turns
short_description: The steps that the nodes of this play take together
description:
  - For gpufabric's own roles. Needs M(gpufabric.stack.internal.plan) to have run.
author: The gpufabric maintainers (!UNKNOWN)
options:
  _terms:
    description: V(early) for the turns before the fleet is planned again, or V(late) for those after that.
    required: true
"""

EXAMPLES = r"""
- name: Show the order of the work
  ansible.builtin.debug:
    msg: "{{ query('gpufabric.stack.turns', 'late') }}"
"""

RETURN = r"""
_raw:
  description: The turns, each with its C(stage), C(component) and C(environment).
  type: list
  elements: dict
"""

from typing import Any, Literal

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._model.turn import Turn
from ..plugin_utils._store.state import FleetState


class LookupModule(LookupBase):
    def run(self, terms: list[Literal["early", "late"]], variables: Any = None, **options: Any) -> list[Turn]:
        return FleetState().turns[terms[0]]
