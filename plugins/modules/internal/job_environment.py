#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: job_environment
short_description: Write the environment and the memory limit that jobs get
description:
  - Writes C(env.sh), C(job.env), C(gpufabric-run) and a Slurm task prolog under the prefix.
  - Adds drop-ins for login shells and for C(pam_limits).
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  variables:
    description: Values that are set unless the user has set them. Null stands for none on this node.
    type: dict
    default: {}
  paths:
    description: Folders to add at the end of search paths, by variable.
    type: dict
    default: {}
  compat:
    description: The C(compat_dir) to add if CUDA starts only with it, and the C(toolkit_version).
    type: dict
  programs:
    description: The folder that C(gpufabric-run) puts first in E(PATH).
    type: str
  several:
    description: Whether the node has named environments, of which C(gpufabric-run) must choose one.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Write the environment
  become: true
  gpufabric.stack.internal.job_environment:
    variables: {CUDA_HOME: /usr/local/cuda}
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.job_env.files import ensure_job_env
from ...module_utils._runtime.context import run_module


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "variables": {"type": "dict", "default": {}},
        "paths": {"type": "dict", "default": {}},
        "compat": {"type": "dict"},
        "programs": {"type": "str"},
        "several": {"type": "bool", "default": False},
    }
    run_module(options, ensure_job_env)


if __name__ == "__main__":
    main()
