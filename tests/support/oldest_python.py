"""make unit-oldest-python: the unit tests of the node's code, on the oldest Python that a node may have.

This file is also the pytest plugin of that run. It leaves out every test that imports the controller's code.
"""

import os
import subprocess
import sys

import pytest

CONTROLLER = ("ansible_collections.gpufabric.stack.plugins.plugin_utils", "gpufabric")


class ControllerGuard:
    def find_spec(self, name, path=None, target=None):
        if name in CONTROLLER:
            pytest.skip("it needs the controller's code, which runs on newer Pythons", allow_module_level=True)


def pytest_configure():
    sys.meta_path.insert(0, ControllerGuard())


def main():
    from support.lab.environments import oldest_python
    from support.lab.play import ROOT

    python, packages = oldest_python()
    options = ("-q", "-p", "no:cacheprovider", "-p", "support.oldest_python")
    argv = [python, "-B", "-m", "pytest", *options, *(sys.argv[1:] or ["tests/unit/module_utils"])]
    env = {**os.environ, "PYTHONPATH": f"{ROOT}/tests:{packages}"}
    return subprocess.run(argv, cwd=ROOT, env=env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
