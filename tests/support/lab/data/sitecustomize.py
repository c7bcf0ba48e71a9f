"""Loaded by every Python on a node: notes which Ansible module the process runs, whatever the module logs."""

import sys


class ModuleRecorder:
    seen = False

    def find_spec(self, name, path=None, target=None):
        package, _dot, module = name.rpartition(".")
        if not self.seen and package.startswith("ansible") and package.endswith((".modules", ".legacy")):
            self.seen = True
            with open("/run/lab/modules", "a") as log:
                log.write(module + "\n")


sys.meta_path.insert(0, ModuleRecorder())
