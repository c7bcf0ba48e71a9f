"""What the preflight and the peer probe find of the GPUs and their driver."""

from __future__ import annotations

from ..._base.finding import Finding, Severity
from ..entry import Entry, by_id
from ..wording import CUDA, HIP, PCIE_REMEDY, RELOAD, RELOAD_AMD

_NEWER_DRIVER = "Upgrade the driver, or set gpufabric_cuda_home to an older toolkit."
_REBOOT = "Look for Xid errors in the kernel log, then reboot the node."
_BY_LINK = f"Over NVLink: {CUDA.fast_link_remedy} Over PCIe: {PCIE_REMEDY}"
_NO_STUBS = "Take the toolkit's stubs folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, then run ldconfig."
_NO_IPC = "Two processes cannot share GPU memory"

ENTRIES = by_id(
    Entry(
        "no_gpu",
        "error",
        "no GPU was found",
        "For builders, login nodes and image builds, set gpufabric_require_gpu=false.",
    ),
    Entry(
        "gpu_lost",
        "error",
        "the driver has lost a GPU",
        "Look for Xid 79 in the kernel log. The node needs a power cycle or a repair.",
        hides=(
            *("gpu_unreachable", "cuda_init_failed", "cuda_init_802", "nvlink_fabric_not_ready"),
            *("expected_gpus", "drift_hardware"),
        ),
    ),
    Entry(
        "driver_mismatch",
        "error",
        "the driver's libraries differ from its loaded module",
        "The driver's packages were upgraded under the loaded module. Reboot the node.",
        hides=("cuda_init_803", "cuda_init_804", "nvml_unavailable", "fabric_manager_mismatch"),
    ),
    Entry(
        "driver_not_loaded",
        "error",
        "no GPU driver is loaded",
        "Load or install the GPU driver. gpufabric installs no driver.",
        hides=("cuda_init_100", "cuda_library_missing", "hip_init_failed"),
    ),
    Entry(
        "driver_not_open",
        "error",
        "these GPUs need NVIDIA's open kernel module, and the proprietary one is loaded",
        "Install the driver's open variant, such as nvidia-open or nvidia-driver-VERSION-open, and reboot. "
        "gpufabric installs no driver.",
        hides=(
            *("cuda_init_100", "cuda_init_802", "cuda_init_failed", "driver_other", "nvml_unavailable"),
            *("gpu_unreachable", "gpu_missing", "expected_gpus", "drift_hardware", "fabric_manager_not_running"),
        ),
    ),
    Entry(
        "driver_no_library",
        "error",
        "the driver's libraries are missing",
        "Install the driver's libraries; in a container, pass the GPUs in. gpufabric installs no driver.",
        hides=("cuda_library_missing", "nvml_unavailable"),
    ),
    Entry(
        "driver_stub",
        "error",
        "the toolkit's stub library is loaded in place of the driver's NVML",
        _NO_STUBS,
        hides=("nvml_unavailable",),
    ),
    Entry("driver_hung", "error", "NVML hangs", _REBOOT, hides=("cuda_init_hung", "nvml_unavailable")),
    Entry("driver_crashed", "error", "NVML crashes", _REBOOT, hides=("cuda_init_crashed", "nvml_unavailable")),
    Entry("driver_other", "error", "NVML does not start", _REBOOT, hides=("cuda_init_failed", "nvml_unavailable")),
    Entry(
        "driver_too_old", "error", "the driver cannot run this toolkit's code", _NEWER_DRIVER, hides=("cuda_init_35",)
    ),
    Entry(
        "driver_older_than_toolkit",
        "warning",
        "the driver is older than the toolkit, so code compiled at run time may not load",
        _NEWER_DRIVER,
    ),
    Entry(
        "gpu_permission_denied",
        "warning",
        "This user may not open the GPUs",
        "Add the user to the group that owns the devices, and log in again. In a container, use --group-add GID.",
    ),
    Entry(
        "cuda_library_missing",
        "error",
        "The CUDA driver library does not load",
        "Install the driver's user-space libraries. In a container, give it the GPUs with the compute capability.",
    ),
    Entry("cuda_init_hung", "error", "CUDA hangs when it starts", RELOAD),
    Entry("cuda_init_crashed", "error", "CUDA crashes when it starts", RELOAD),
    Entry(
        "cuda_init_34",
        "error",
        "The toolkit's stub library is loaded in place of the CUDA driver",
        _NO_STUBS,
    ),
    Entry(
        "cuda_init_35",
        "error",
        "The driver is too old for the CUDA toolkit",
        "Upgrade the driver, choose an older toolkit, or on data-centre GPUs install its cuda-compat package.",
    ),
    Entry(
        "cuda_init_100",
        "error",
        "CUDA finds no GPU",
        "Check that the nvidia module is loaded, that this user may open /dev/nvidia*, "
        "and that CUDA_VISIBLE_DEVICES does not hide the GPUs.",
    ),
    Entry(
        "cuda_init_802",
        "error",
        "The NVSwitch fabric is not ready",
        "Start nvidia-fabricmanager at the driver's exact version; HGX B200 and later also need nvlsm and the ib_umad "
        "module. On an NVL72 rack, check the switch trays. nvidia-smi -q must show the fabric state Completed.",
    ),
    Entry(
        "cuda_init_803",
        "error",
        "The CUDA driver library does not match the kernel module",
        "Reboot if the driver was upgraded. Otherwise install the libraries of the loaded module's version.",
    ),
    Entry(
        "cuda_init_804",
        "error",
        "Forward compatibility is not supported on these GPUs",
        "Remove the cuda-compat libraries from the library path, then upgrade the driver or choose an older toolkit.",
    ),
    Entry(
        "cuda_init_failed",
        "error",
        "CUDA does not start",
        f"Check that the nvidia_uvm module is loaded and /dev/nvidia-uvm exists. {RELOAD}",
    ),
    Entry(
        "cuda_compat_needed",
        "warning",
        "CUDA starts only with the compat libraries",
        "Put their folder first in the LD_LIBRARY_PATH of jobs, or upgrade the driver.",
    ),
    Entry("hip_library_broken", "error", "The HIP library does not load", "Install the ROCm runtime again."),
    Entry("hip_init_hung", "error", "HIP hangs when it starts", RELOAD_AMD),
    Entry("hip_init_crashed", "error", "HIP crashes when it starts", RELOAD_AMD),
    Entry(
        "hip_init_failed",
        "error",
        "HIP does not start",
        "Check that amdgpu is loaded, that this ROCm supports the GPUs, and that no variable hides them. "
        "Give a container /dev/kfd and /dev/dri.",
    ),
    Entry(
        "nvml_unavailable",
        "warning",
        "NVML does not answer, so links and MIG are unknown",
        "Make nvidia-smi work. After a driver upgrade, that takes a reboot.",
    ),
    Entry(
        "kfd_unavailable",
        "warning",
        "KFD's topology cannot be read, so links are unknown",
        "Check that /sys/class/kfd is there and readable.",
    ),
    Entry("gpu_unreachable", "error", "The driver cannot reach a GPU", RELOAD),
    Entry("gpu_hidden", "error", "CUDA or HIP does not see every GPU", CUDA.hidden_remedy),
    Entry(
        "gpu_kernel_failed", "error", "A GPU does not run a kernel", CUDA.work_remedy, hides=("peer_probe_incomplete",)
    ),
    Entry(
        "mig_enabled",
        "warning",
        "MIG is on",
        "MIG instances have no peer access. For multi-GPU jobs, drain the node and run nvidia-smi -mig 0.",
    ),
    Entry("peer_writes_dropped", "error", "GPUs claim peer access, but writes do not arrive", _BY_LINK),
    Entry("peer_write_failed", "error", "Writing to a peer GPU fails", _BY_LINK),
    Entry("peer_write_hung", "error", "Writing to a peer GPU hangs", _BY_LINK),
    Entry(
        "multicast_broken",
        "error",
        "The GPUs offer NVLink multicast, but the driver cannot set it up, so NCCL fails when it starts",
        "This follows a restart of Fabric Manager without a GPU reset. Drain the node and reboot it; or stop "
        "nvidia-fabricmanager, reset the GPUs with nvidia-smi -r, and start it. Where multicast never works, as in "
        "some virtual machines, set NCCL_NVLS_ENABLE=0 for jobs and waive this.",
    ),
    Entry(
        "multicast_unproven",
        "warning",
        "The GPUs offer NVLink multicast, and the probe could not set it up",
        "Run gpufabric prove on the node. If NCCL fails too, read /var/log/fabricmanager.log, then drain the node and "
        "reboot it. If NCCL works, waive this.",
    ),
    Entry(
        "cuda_ipc_failed",
        "error",
        _NO_IPC,
        "In a container, try the host's IPC and PID namespaces. Otherwise read the kernel log for Xid messages.",
    ),
    Entry(
        "hip_ipc_failed",
        "error",
        _NO_IPC,
        "If the evidence names a value of HSA_ENABLE_IPC_MODE_LEGACY that works, set it for jobs; images often set "
        "the other. Otherwise boot with iommu=pt, and in a container try the host's IPC and PID namespaces.",
    ),
    Entry(
        "peer_access_missing",
        "error",
        "GPUs lack required peer access",
        f"Run {CUDA.topology_tool} or {HIP.topology_tool} to see why.",
    ),
    Entry("peer_access_partial", "info", "Some GPUs have no peer access", "Keep each job within GPUs that have it."),
    Entry(
        "peer_probe_incomplete",
        "warning",
        "The peer probe did not finish",
        "Fix the other findings first. If there are none, raise gpufabric_probe_timeout, or the module's timeout.",
    ),
    Entry(
        "nvlink_down",
        "warning",
        "Some GPUs are cut off from the NVSwitch",
        CUDA.fast_link_remedy,
        hides=("peer_access_missing",),
    ),
    Entry("nvlink_absent", "warning", "NVLink or xGMI pairs are required, but there are none", CUDA.fast_link_remedy),
)


def gpu_finding(
    finding_id: str, evidence: str, severity: Severity | None = None, summary: str = "", remedy: str = ""
) -> Finding:
    return ENTRIES[finding_id].finding(evidence, severity, summary, remedy)
