# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reports what it would change, and changes nothing.
    support: full
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Never changes the node, so it runs the same in check mode.
    support: full
"""

    CONTEXT = r"""
options:
  context:
    description:
      - The settings that all components share. The roles take them from the C(gpufabric_) variables of the same names.
    type: dict
    suboptions:
      prefix:
        description: The folder that gpufabric keeps its files in.
        type: path
        default: /opt/gpufabric
      allow_busy:
        description: Make disturbing changes while jobs run.
        type: bool
        default: false
      manage_system:
        description: Whether anything outside the prefix and the Python environment may change.
        type: bool
        default: true
      index_url:
        description: The Python package index.
        type: str
        default: https://pypi.org/simple
      mirrors:
        description: Maps the start of an address to the start of its mirror's.
        type: dict
        default: {}
      proxy:
        description: The HTTP proxy for downloads.
        type: str
      no_proxy:
        description: Hosts to reach without the proxy, separated by commas.
        type: str
      stall_timeout:
        description: Seconds without data after which a transfer is cut and retried.
        type: int
        default: 60
      lock_timeout:
        description: Seconds to wait for the package manager or for another run.
        type: int
        default: 600
      fallback_index_url:
        description: An index to try when the first one fails.
        type: str
      python_cache:
        description: A folder that keeps downloaded Python packages between runs.
        type: path
      bundle:
        description: The bundle on the controller. When set, nothing is downloaded, and the items sent from it are used.
        type: str
      environment:
        description: The name of the Python environment that the work is for, on a node that has several.
        type: str
      container:
        description: A running container to do the work in.
        type: str
      container_engine:
        description: What runs that container.
        type: str
        choices: [auto, docker, podman]
        default: auto
      secrets:
        description: A JSON object, in hex, that maps the masked addresses in other options to the real ones.
        type: str
"""

    SHARING = r"""
options:
  writer:
    description: False where another node writes the shared environment.
    type: bool
    default: true
  busy_elsewhere:
    description: Why other nodes that share the environment are not idle. Any entry defers the change.
    type: list
    elements: str
    default: []
"""
