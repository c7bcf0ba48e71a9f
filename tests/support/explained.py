"""What explain must say of the jobs in tests/gpu/failing_jobs.py, whose logs are kept in job_logs."""

from pathlib import Path

JOB_LOGS = Path(__file__).with_name("job_logs")
# The first error's id, and a part of its summary or evidence.
EXPECTED = {
    "healthy": None,
    "duplicate_gpu": ("duplicate_gpu", "both on CUDA device"),
    "no_interface": ("no_socket_interface", "(rank 0"),
    "no_network": ("no_network", "Failed to initialize any NET plugin"),
    "killed": ("rank_killed", "(rank 1"),
    "killed_silently": ("rank_silent", "(rank 1 on "),
    "stalls": ("rank_behind", "(rank 1"),
    "late": ("rank_silent", "(rank 0"),
    "other_collective": ("collective_mismatch", "rank 1 called broadcast"),
    "other_size": ("collective_mismatch", "rank 1 called all_reduce on 4096 values"),
    "raises": ("unknown_failure", "[rank1]: ValueError: the batch has no labels"),
    "out_of_memory": ("gpu_out_of_memory", "(rank 1"),
}


def errors(explanation):
    return [finding for finding in explanation["findings"] if finding["severity"] == "error"]


def assert_right(job, explanation):
    found = errors(explanation)
    if EXPECTED[job] is None:
        assert found == []
    else:
        name, text = EXPECTED[job]
        assert found[0]["id"] == name, found
        assert text in f"{found[0]['summary']}\n{found[0]['evidence']}", found
