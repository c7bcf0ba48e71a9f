"""Simulated GPUs cannot run torch's kernels, so a lab run proves nothing with ranks unless it names its tests."""

from ansible.plugins.vars import BaseVarsPlugin


class VarsModule(BaseVarsPlugin):
    is_stateless = True

    def get_vars(self, loader, path, entities):
        return {"gpufabric_prove_tests": "none"} if any(entity.name == "all" for entity in entities) else {}
