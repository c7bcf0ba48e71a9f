#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: prove_batch
short_description: Start and end perftest or the ranks of a test on a node
description:
  - For M(gpufabric.stack.internal.prove_step), which fills in O(request).
  - What it starts runs detached, and ends by itself at a deadline.
author: The gpufabric maintainers (!UNKNOWN)
attributes:
  check_mode:
    description: Surveys the node, and starts nothing.
    support: full
options:
  request:
    description: The C(step), which is V(survey), V(survey_ranks), V(start) or V(finish), and its arguments.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Look for perftest
  become: true
  gpufabric.stack.internal.prove_batch:
    request: {step: survey, program: null, address: null, names: []}
"""

RETURN = r"""
answer:
  description: The step's result, as JSON.
  returned: unless skipped
  type: str
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ...module_utils._operations.prove.steps import STEPS


def main() -> None:
    module = AnsibleModule({"request": {"type": "dict", "required": True}}, supports_check_mode=True)
    request = dict(module.params["request"])
    step = request.pop("step")
    if module.check_mode and not step.startswith("survey"):
        module.exit_json(skipped=True, msg="check mode sends no traffic")
    try:
        module.exit_json(answer=json.dumps(STEPS[step](**request)))
    except OSError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
