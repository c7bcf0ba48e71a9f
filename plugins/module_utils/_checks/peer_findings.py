"""Judge the result of probe_peers. No I/O, so it runs on the node and on the controller alike."""

from __future__ import annotations

from typing import Iterable, Iterator

from .._base.finding import Finding, FindingRecord, Severity
from .._probes.records import Outcome, Pair, PeerProbe
from .driver_findings import judge_cuda, judge_hip
from .findings.gpus import gpu_finding
from .multicast import judge_multicast, multicast_not_tested
from .wording import CUDA, HIP, PCIE_REMEDY, Wording

FAST_LINKS = ("nvswitch", "nvlink", "xgmi")
FAULTS = ("dropped", "failed", "hung")
MOST_NAMED = 12
PAIR_FAULT_IDS = {"dropped": "peer_writes_dropped", "failed": "peer_write_failed", "hung": "peer_write_hung"}


def judge_peers(result: PeerProbe) -> tuple[list[FindingRecord], list[str]]:
    """The findings, and what was not tested."""
    driver = judge_hip(result) if _words(result) is HIP else judge_cuda(result)
    findings = [
        *driver,
        *_inventory(result),
        *_gpus(result),
        *_faults(result),
        *judge_multicast(result),
        *_topology(result),
    ]
    return [finding.record() for finding in findings], [*_not_tested(result), *multicast_not_tested(result)]


def summarize(result: PeerProbe) -> str:
    if _no_runtime(result):
        return f"not tested: {result['driver']['detail']}"
    pairs = result["pairs"]
    if pairs and result.get("move_data") is False:  # a stored report may not say
        return "not tested: the node is busy"
    if pairs and all(outcome["status"] == "not_tested" for outcome in (*pairs, result["ipc"])):
        return f"not tested: {result['driver']['detail'] or 'no pair could be tried'}"
    proven = sum(pair["status"] == "ok" for pair in pairs)
    text = f"{proven} of {len(pairs)} ordered pairs proven" if pairs else "no pairs to test"
    return f"{text}; IPC {result['ipc']['status'].replace('_', ' ')}"


def _words(result: PeerProbe) -> Wording:
    return HIP if result.get("platform") == "rocm" else CUDA


def _no_runtime(result: PeerProbe) -> bool:
    return _words(result) is HIP and result["driver"]["status"] == "not_tested"


def _inventory(result: PeerProbe) -> Iterator[Finding]:
    error = result["inventory_error"]
    if error and result["driver"]["status"] == "ok":
        yield gpu_finding("kfd_unavailable" if _words(result) is HIP else "nvml_unavailable", error["message"])
    if result["unreachable"]:
        evidence = _grouped([(f"GPU {gpu['index']}", gpu["message"]) for gpu in result["unreachable"]])
        yield gpu_finding("gpu_unreachable", evidence)


def _gpus(result: PeerProbe) -> Iterator[Finding]:
    gpus, words = result["gpus"], _words(result)
    mig = [f"GPU {gpu['index']}" for gpu in gpus if gpu["mig"]]
    if mig:
        severity: Severity = "error" if result["require"] == "all" and len(gpus) > 1 else "warning"
        yield gpu_finding("mig_enabled", _named(mig), severity)
    if _hidden(result) and result["visible_devices"] is None:
        summary = f"{words.runtime} does not see every GPU"
        yield gpu_finding("gpu_hidden", _named(_hidden(result)), summary=summary, remedy=words.hidden_remedy)
    broken = [(f"GPU {gpu['index']}", gpu["detail"]) for gpu in gpus if gpu["status"] in FAULTS]
    if broken:
        summary = f"A GPU does not run a {words.work}"
        yield gpu_finding("gpu_kernel_failed", _grouped(broken), summary=summary, remedy=words.work_remedy)


def _faults(result: PeerProbe) -> Iterator[Finding]:
    """A pair that claims access and fails is an error whatever is required: libraries trust the claim."""
    words = _words(result)
    for status, finding_id in PAIR_FAULT_IDS.items():
        pairs = [pair for pair in result["pairs"] if pair["status"] == status]
        if pairs:
            remedies = {words.fast_link_remedy if pair["link"] in FAST_LINKS else PCIE_REMEDY for pair in pairs}
            evidence = _grouped([(_label(pair), pair["detail"]) for pair in pairs])
            yield gpu_finding(finding_id, evidence, remedy=" ".join(sorted(remedies)))
    if result["ipc"]["status"] in FAULTS:
        yield gpu_finding("hip_ipc_failed" if words is HIP else "cuda_ipc_failed", result["ipc"]["detail"] or "")
    skipped = _skipped(result)
    if skipped and result["move_data"]:
        yield gpu_finding("peer_probe_incomplete", _grouped(skipped))


def _topology(result: PeerProbe) -> Iterator[Finding]:
    pairs, require, words = result["pairs"], result["require"], _words(result)
    links = {pair["link"] for pair in pairs}
    if require == "auto":
        require = "all" if "nvswitch" in links else "nvlink"
    missing = [pair for pair in pairs if pair["status"] == "no_access"]
    needed = [pair for pair in missing if require == "all" or (require == "nvlink" and pair["link"] in FAST_LINKS)]
    remedy = f"Keep each job within GPUs that reach one another; {words.topology_tool} tells why the others do not."
    if needed:
        evidence = _named([_label(pair) for pair in needed])
        hint = f" {words.fast_link_remedy}" if links.intersection(FAST_LINKS) else ""
        yield gpu_finding("peer_access_missing", evidence, remedy=remedy + hint)
    if len(missing) > len(needed):
        evidence = _named([_label(pair) for pair in missing if pair not in needed])
        yield gpu_finding("peer_access_partial", evidence, remedy=remedy)
    if links >= {"nvswitch", "pcie"}:
        evidence = _named([_label(pair) for pair in pairs if pair["link"] == "pcie"])
        yield gpu_finding("nvlink_down", evidence, remedy=words.fast_link_remedy)
    if result["require"] == "nvlink" and links == {"pcie"}:
        summary = f"{words.fast_link} pairs are required, but there are none"
        yield gpu_finding(
            "nvlink_absent", "every pair is joined by PCIe", summary=summary, remedy=words.fast_link_remedy
        )


def _not_tested(result: PeerProbe) -> Iterator[str]:
    words = _words(result)
    if _no_runtime(result):
        yield f"peer access and HIP IPC: {result['driver']['detail']}"
        return
    if result["driver"]["status"] not in ("ok", "not_tested"):
        yield f"peer access and {words.runtime} IPC: {words.runtime} did not start"
        return
    if any(gpu["mig"] for gpu in result["gpus"]):
        yield "peer access of GPUs in MIG mode"
    if _hidden(result):
        yield f"{_named(_hidden(result))}: hidden from {words.runtime}"
    if len(result["gpus"]) == 1:
        yield "peer access: one GPU, no pairs to test"
    if not result["move_data"]:
        yield f"{'copies' if words is HIP else 'kernels'}, peer writes and {words.runtime} IPC: the node is busy"
        return
    if _skipped(result):
        yield _grouped(_skipped(result))
    if result["ipc"]["status"] == "not_tested":
        yield f"{words.runtime} IPC: {result['ipc']['detail']}"


def _skipped(result: PeerProbe) -> list[tuple[str, str]]:
    """The steps that were due and did not run, with the reasons."""
    steps: list[tuple[str, Outcome]] = [
        (f"the {_words(result).work} on GPU {gpu['index']}", gpu) for gpu in result["gpus"]
    ]
    steps += [(_label(pair), pair) for pair in result["pairs"] if pair["status"] == "not_tested"]
    return [(label, step["detail"]) for label, step in steps if step["status"] == "not_tested" and step["detail"]]


def _hidden(result: PeerProbe) -> list[str]:
    return [f"GPU {gpu['index']}" for gpu in result["gpus"] if gpu["visible"] is False and not gpu["mig"]]


def _label(pair: Pair) -> str:
    return f"GPU {pair['source']}->{pair['target']}"


def _named(labels: list[str]) -> str:
    more = len(labels) - MOST_NAMED
    return ", ".join(labels[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _grouped(items: Iterable[tuple[str, str | None]]) -> str:
    by_detail: dict[str | None, list[str]] = {}
    for label, detail in items:
        by_detail.setdefault(detail, []).append(label)
    return "; ".join(f"{_named(labels)}: {detail}" for detail, labels in by_detail.items())
