import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gdrcopy.packages import require_sane
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import modules


def test_load_failures_and_sanity_summaries():
    rejected = modules.load_failure("gdrdrv", "could not insert 'gdrdrv': Key was rejected by service", "", "")
    assert (rejected.finding.id, "mokutil --import" in rejected.finding.remedy) == ("module_key_rejected", True)
    log = "nvidia-peermem: disagrees about version of symbol ib_register_peer_memory_client\neth0: up"
    assert "disagrees" in modules.load_failure("nvidia_peermem", "Invalid argument", log, "").finding.evidence
    require_sane("Total: 36, Passed: 31, Failed: 0, Waived: 5")
    for output in ("Total: 36, Passed: 26, Failed: 10, Waived: 0", "Total: 5, Passed: 0, Failed: 0, Waived: 5", ""):
        with pytest.raises(Problem, match="gdrcopy_sanity fails"):
            require_sane(output)
