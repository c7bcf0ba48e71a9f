#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: artifact
short_description: Get a build artifact onto a node
description:
  - Its action takes the artifact of a component from the plan, and sees to it that the fleet builds each key once.
  - On the node, an artifact comes from its own folder, the shared store, an upload or a build.
  - Its checksum is always verified.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  component:
    description: The component. The action fills in the other options from the plan.
    type: str
  supply:
    description: Offer or build the artifacts that the plan asks of this node for the fleet, instead of getting its own.
    type: bool
    default: false
  name:
    description: The artifact, as the component's name and the build key.
    type: str
  state:
    description: V(present) takes it from a store or an upload.
      V(started) starts a build, and V(finished) waits a while for it.
    type: str
    choices: [present, started, finished]
    default: present
  store:
    description: The shared folder.
    type: path
  record:
    description: The record, with the C(sha256), that the artifact must match.
    type: dict
  upload:
    description: A file that the controller has sent, which is the artifact or the source of a build.
    type: path
  build:
    description: The recipe, and what it needs to know of this node.
    type: dict
"""

EXAMPLES = r"""
- name: Get this node's DeepEP wheel
  become: true
  gpufabric.stack.internal.artifact:
    component: deepep
"""

RETURN = r"""
record:
  description: The artifact's C(sha256), C(size) and C(inputs), or null while the node does not have it.
  returned: success
  type: dict
progress:
  description: The last line of the build's log.
  returned: while a build runs
  type: str
"""

from typing import Any

from ...module_utils._build.in_container import route_artifact
from ...module_utils._build.records import ArtifactRequest, ArtifactResult
from ...module_utils._runtime.context import Context, run_module


def _run(context: Context, **given: Any) -> ArtifactResult:
    request: ArtifactRequest = {
        "name": given["name"],
        "state": given["state"],
        "store": given["store"],
        "record": given["record"],
        "upload": given["upload"],
        "build": given["build"],
    }
    return route_artifact(context, request)


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "component": {"type": "str"},
        "supply": {"type": "bool", "default": False},
        "name": {"type": "str"},
        "state": {"type": "str", "choices": ["present", "started", "finished"], "default": "present"},
        "store": {"type": "path"},
        "record": {"type": "dict"},
        "upload": {"type": "path"},
        "build": {"type": "dict"},
    }
    run_module(options, _run, on_host=True)


if __name__ == "__main__":
    main()
