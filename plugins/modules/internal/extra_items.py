#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: extra_items
short_description: Install extra Python packages, git projects and files
description:
  - Installs as the environment's owner, and leaves its torch and Triton alone.
  - Each item has a C(key), a C(label) and C(optional). The failure of an optional one is recorded for the report.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
  - gpufabric.stack._attributes.sharing
options:
  packages:
    description: Items with a C(requirement) and its C(name), or with a git C(url), C(commit), C(path) and C(editable).
    type: list
    elements: dict
    default: []
  files:
    description: Items with a C(url), a C(path) and a C(sha256), which is null to trust the first download.
    type: list
    elements: dict
    default: []
  environment:
    description: The C(executable), C(site_packages) and C(uid) of the target Python, and the source of C(uv).
    type: dict
"""

EXAMPLES = r"""
- name: Download a file
  become: true
  gpufabric.stack.internal.extra_items:
    files:
      - {key: a, label: a, optional: false, url: "https://example.org/a.json", path: /srv/a.json, sha256: null}
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.extras.ensure import ensure_extras
from ...module_utils._runtime.context import SHARING_OPTIONS, run_module


def main() -> None:
    options = {
        "packages": {"type": "list", "elements": "dict", "default": []},
        "files": {"type": "list", "elements": "dict", "default": []},
        "environment": {"type": "dict"},
        **SHARING_OPTIONS,
    }
    run_module(options, ensure_extras)


if __name__ == "__main__":
    main()
