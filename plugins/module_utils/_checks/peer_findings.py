"""Judge the result of probe_peers. No I/O, so it runs on the node and on the controller alike."""

from __future__ import annotations

from typing import Any, Iterator

from .driver_findings import RELOAD, finding, judge_driver, judge_hip
from .wording import CUDA, HIP, Wording

FAST_LINKS = ("nvswitch", "nvlink", "xgmi")
FAULTS = ("dropped", "failed", "hung")
MOST_NAMED = 12

PCIE_REMEDY = (
    "Boot with iommu=pt and turn PCIe ACS off on the switches above the GPUs (in a virtual machine, use ATS). "
    "Until then, set NCCL_P2P_DISABLE=1."
)
PAIR_FAULTS = {
    "dropped": ("peer_writes_dropped", "GPUs claim peer access, but writes do not arrive"),
    "failed": ("peer_write_failed", "Writing to a peer GPU fails"),
    "hung": ("peer_write_hung", "Writing to a peer GPU hangs"),
}


def judge_peers(result: dict[str, Any]) -> tuple[list[dict[str, str]], list[str]]:
    """The findings, and what was not tested."""
    driver = judge_hip(result) if _words(result) is HIP else judge_driver(result)
    findings = [*driver, *_inventory(result), *_gpus(result), *_faults(result), *_topology(result)]
    return findings, list(_not_tested(result))


def summarize(result: dict[str, Any]) -> str:
    if _no_runtime(result):
        return f"not tested: {result['driver']['detail']}"
    pairs = result["pairs"]
    proven = sum(pair["status"] == "ok" for pair in pairs)
    text = f"{proven} of {len(pairs)} ordered pairs proven" if pairs else "no pairs to test"
    return f"{text}; IPC {result['ipc']['status'].replace('_', ' ')}"


def _words(result: dict[str, Any]) -> Wording:
    return HIP if result.get("platform") == "rocm" else CUDA


def _no_runtime(result: dict[str, Any]) -> bool:
    return _words(result) is HIP and result["driver"]["status"] == "not_tested"


def _inventory(result: dict[str, Any]) -> Iterator[dict[str, str]]:
    error = result["inventory_error"]
    if error and result["driver"]["status"] == "ok":
        name, summary, remedy = _words(result).no_inventory
        yield finding(name, "warning", summary, error["message"], remedy)
    if result["unreachable"]:
        evidence = _grouped([(f"GPU {gpu['index']}", gpu["message"]) for gpu in result["unreachable"]])
        yield finding("gpu_unreachable", "error", "The driver cannot reach a GPU", evidence, RELOAD)


def _gpus(result: dict[str, Any]) -> Iterator[dict[str, str]]:
    gpus, words = result["gpus"], _words(result)
    mig = [f"GPU {gpu['index']}" for gpu in gpus if gpu["mig"]]
    if mig:
        severity = "error" if result["require"] == "all" and len(gpus) > 1 else "warning"
        remedy = "MIG instances have no peer access. For multi-GPU jobs, drain the node and run nvidia-smi -mig 0."
        yield finding("mig_enabled", severity, "MIG is on", _named(mig), remedy)
    if _hidden(result) and result["visible_devices"] is None:
        summary = f"{words.runtime} does not see every GPU"
        yield finding("gpu_hidden", "error", summary, _named(_hidden(result)), words.hidden_remedy)
    broken = [(f"GPU {gpu['index']}", gpu["detail"]) for gpu in gpus if gpu["status"] in FAULTS]
    if broken:
        summary = f"A GPU does not run a {words.work}"
        yield finding("gpu_kernel_failed", "error", summary, _grouped(broken), words.work_remedy)


def _faults(result: dict[str, Any]) -> Iterator[dict[str, str]]:
    """A pair that claims access and fails is an error whatever is required: libraries trust the claim."""
    words = _words(result)
    for status, (name, summary) in PAIR_FAULTS.items():
        pairs = [pair for pair in result["pairs"] if pair["status"] == status]
        if pairs:
            remedies = {words.fast_link_remedy if pair["link"] in FAST_LINKS else PCIE_REMEDY for pair in pairs}
            evidence = _grouped([(_label(pair), pair["detail"]) for pair in pairs])
            yield finding(name, "error", summary, evidence, " ".join(sorted(remedies)))
    if result["ipc"]["status"] in FAULTS:
        name, summary = f"{words.runtime.lower()}_ipc_failed", "Two processes cannot share GPU memory"
        yield finding(name, "error", summary, result["ipc"]["detail"], words.ipc_remedy)
    skipped = _skipped(result)
    if skipped and result["move_data"]:
        remedy = "Mend the other findings, or allow a longer timeout."
        yield finding("peer_probe_incomplete", "warning", "The peer probe did not finish", _grouped(skipped), remedy)


def _topology(result: dict[str, Any]) -> Iterator[dict[str, str]]:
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
        yield finding("peer_access_missing", "error", "GPUs lack required peer access", evidence, remedy + hint)
    if len(missing) > len(needed):
        evidence = _named([_label(pair) for pair in missing if pair not in needed])
        yield finding("peer_access_partial", "info", "Some GPUs have no peer access", evidence, remedy)
    if links >= {"nvswitch", "pcie"}:
        evidence = _named([_label(pair) for pair in pairs if pair["link"] == "pcie"])
        yield finding(
            "nvlink_down", "warning", "Some GPUs are cut off from the NVSwitch", evidence, words.fast_link_remedy
        )
    if result["require"] == "nvlink" and links == {"pcie"}:
        summary = f"{words.fast_link} pairs are required, but there are none"
        yield finding("nvlink_absent", "warning", summary, "every pair is joined by PCIe", words.fast_link_remedy)


def _not_tested(result: dict[str, Any]) -> Iterator[str]:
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


def _skipped(result: dict[str, Any]) -> list[tuple[str, str]]:
    """The steps that were due and did not run, with the reasons."""
    steps = [(f"the {_words(result).work} on GPU {gpu['index']}", gpu) for gpu in result["gpus"]]
    steps += [(_label(pair), pair) for pair in result["pairs"]]
    return [(label, step["detail"]) for label, step in steps if step["status"] == "not_tested" and step["detail"]]


def _hidden(result: dict[str, Any]) -> list[str]:
    return [f"GPU {gpu['index']}" for gpu in result["gpus"] if gpu["visible"] is False and not gpu["mig"]]


def _label(pair: dict[str, Any]) -> str:
    return f"GPU {pair['source']}->{pair['target']}"


def _named(labels: list[str]) -> str:
    more = len(labels) - MOST_NAMED
    return ", ".join(labels[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _grouped(items: list[tuple[str, str]]) -> str:
    by_detail: dict[str, list[str]] = {}
    for label, detail in items:
        by_detail.setdefault(detail, []).append(label)
    return "; ".join(f"{_named(labels)}: {detail}" for detail, labels in by_detail.items())
