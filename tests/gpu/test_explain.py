"""explain on the logs of real NCCL jobs that are made to fail."""

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.logs import explain_logs
from gpu.failing_jobs import JOBS, run_all
from support.explained import assert_right


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    run_all(folder)
    return folder


@pytest.mark.parametrize("job", JOBS)
def test_the_fault_that_was_made_is_named(job, logs):
    assert_right(job, explain_logs([str(logs / job)], {}))
