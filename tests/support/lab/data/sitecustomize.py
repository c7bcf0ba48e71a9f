"""Loaded by every Python on a node: notes which Ansible module the process runs, whatever the module logs."""

import sys


class ModuleRecorder:
    seen = False

    def find_spec(self, name, path=None, target=None):
        package, _dot, module = name.rpartition(".")
        in_modules = package.startswith("ansible") and package.endswith((".modules", ".modules.internal", ".legacy"))
        if not self.seen and in_modules and module != "internal":
            self.seen = True
            with open("/run/lab/modules", "a") as log:
                log.write(module + "\n")


sys.meta_path.insert(0, ModuleRecorder())
