---
# The rules of gpufabric explain. A line belongs to the first rule that it matches.
#
# text          The line has one of these. Wording changes between releases, so they are fragments.
# pattern       And this regular expression, after its prefixes. Every repeat must have a bound.
# xid           And is an Xid or SXid with one of these actions.
# role          hardware, cause: it fails a job by itself, and hardware comes first.
#               either: the node or its peer is at fault. victim: it follows another rank's failure.
#               ending: a cause, unless another failure came first, by more than `lag` seconds.
#               symptom: shown only if nothing else failed. warning, note: the job can go on.
#               unknown, absent: what is left to say when no cause is known.
# fatal_with    A warning is a cause if one of these rules has matched too.
# cleared_by    A text that shows that a fallback has worked.
# peer          The line names the other end.
# confirmed_by  Findings of a report that lead to this line.
# source        A public thread, or the release that prints the text.
# example       A log that gives this finding; the tests run it. They are written from the sources, and not captured.
# real          Jobs in tests/support/job_logs that give it.

xid_hardware:
  role: hardware
  text: &xid ["Xid (", "fallen off the bus"]
  xid: [reboot, power, reset, switch]
  summary: the driver reported a fault of a GPU or an NVSwitch
  remedy: Drain the node first. If the fault comes back, have the part replaced.
  confirmed_by:
    [gpu_xid, nvswitch_sxid, gpu_needs_recovery, gpu_lost, gpu_missing, gpu_unreachable, gpu_ecc_uncorrected,
     gpu_row_remap_failed, gpu_row_remap_pending]
  source: https://docs.nvidia.com/deploy/xid-errors
  example: "Dec 27 03:12:09 gpu02 kernel: NVRM: Xid (PCI:0000:2a:00): 79, pid=4711, GPU has fallen off the bus."
xid_application:
  role: warning
  text: *xid
  xid: [application]
  summary: the driver stopped a program for a fault that is usually the program's own
  remedy: Suspect the GPU only if this happens again on the same one, with other programs.
  source: https://docs.nvidia.com/deploy/xid-errors
  example: "[ 9120.481516] NVRM: Xid (PCI:0000:18:00): 31, pid=4711, name=python3, MMU Fault: ENGINE GRAPHICS"
xid_unknown:
  role: warning
  text: *xid
  xid: [unknown]
  summary: the driver reported an event whose code gpufabric does not know
  remedy: Run gpufabric verify on the node.
  source: https://docs.nvidia.com/deploy/xid-errors
  example: "NVRM: Xid (PCI:0000:18:00): 999, pid=4711"
xid_harmless:
  role: note
  text: *xid
  xid: [none]
  summary: the driver reported an event that asks for no action
  remedy: Look for the cause elsewhere.
  source: https://docs.nvidia.com/deploy/xid-errors
  example: "NVRM: Xid (PCI:0000:18:00): 43, pid=4711, name=python3, Ch 00000008"
gpu_bus_lost:
  role: hardware
  text: ["fallen off the bus", "Unable to determine the device handle for GPU"]
  summary: a GPU has fallen off the bus
  remedy: Drain the node and restart it. If it happens again, have the GPU's power, cooling and seating checked.
  confirmed_by: [gpu_xid, gpu_lost, gpu_missing, gpu_unreachable]
  source: https://github.com/NVIDIA/NVSentinel/issues/155
  example: "NVRM: fallen off the bus and is not responding to commands."
gpu_memory_fault:
  role: hardware
  text: ["uncorrectable ECC error encountered", "uncorrectable NVLink error detected"]
  summary: CUDA met an error of a GPU's memory or NVLink that it could not correct
  remedy: Drain the node, and read the Xid in its kernel log. Reset the GPU; if the error comes back, have it replaced.
  confirmed_by: [gpu_ecc_uncorrected, gpu_row_remap_failed, gpu_row_remap_pending, nvlink_links_down, nvlinks_lost]
  source: CUDA 13.0's error texts
  example: "[rank3]: RuntimeError: CUDA error: uncorrectable ECC error encountered"

# InfiniBand and RoCE
ib_retries_exceeded:
  role: either
  text: &completion ["Got completion from peer"]
  pattern: with (?:error |status=)(?:\w{1,40}\()?12\b
  peer: true
  summary: a peer stopped answering over RDMA
  remedy: &unanswered >-
    If this came at the start, compare the GID index and the routes at both ends. If it came later, check that the peer
    is alive, and the links of both. gpufabric fabric finds the port.
  confirmed_by: &links
    [unreachable, rail_lost, rail_without_link, no_active_port, port_without_lid, fabric_port_dead, fabric_path_bad,
     roce_without_gid, gid_index_wrong, gid_index_differs, gpu_lost, link_flapped, link_errors, roce_mtu_differs]
  source: https://github.com/NVIDIA/nccl/issues/426
  example: >-
    gpu01:811:902 [0] p2p.cc:700 NCCL WARN NET/IB: Got completion from peer 192.0.2.2<48211> with
    status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129 hca mlx5_0
ib_protection_error:
  role: cause
  text: *completion
  pattern: with (?:error |status=)(?:\w{1,40}\()?4\b
  summary: the adapter could not reach GPU memory, which usually means that ACS is on
  remedy: Turn ACS off on the PCIe switches between the GPU and the adapter, and boot with iommu=pt.
  confirmed_by: &acs [pcie_acs_redirect, iommu_translates, pcie_peer_blocked]
  source: https://github.com/NVIDIA/nccl/issues/1737
  example: "NCCL WARN NET/IB : Got completion from peer 192.0.2.2<48211> with error 4, opcode 0, len 0, vendor err 81"
ib_work_flushed:
  role: victim
  text: *completion
  pattern: with (?:error |status=)(?:\w{1,40}\()?5\b
  summary: RDMA work was dropped after an earlier error on its connection
  remedy: If no other completion failed before it, check ACS and the adapter's firmware.
  confirmed_by: *acs
  source: https://github.com/NVIDIA/nccl/issues/1353
  example: "NCCL WARN NET/IB : Got completion from peer 192.0.2.2<48211> with status=5 opcode=0 len=0 vendor err 249"
ib_completion_failed:
  role: either
  text: *completion
  peer: true
  summary: an RDMA transfer failed
  remedy: Read the peer's log for an earlier error, and the kernel logs of both nodes. Then run gpufabric fabric.
  confirmed_by: *links
  source: NCCL 2.30.7
  example: "NCCL WARN NET/IB : Got completion from peer 192.0.2.2<48211> with status=10 opcode=0 len=0 vendor err 136"
ib_port_error:
  role: warning
  text: ["async event", "async fatal event"]
  pattern: port error|local catastrophic error
  fatal_with: [ib_retries_exceeded, ib_work_flushed, ib_completion_failed, collective_timeout, peer_gone, ep_timeout]
  summary: an RDMA port lost its link
  remedy: Read the port's counter link_downed. Reseat or replace its cable and transceivers.
  confirmed_by: *links
  source: https://github.com/NVIDIA/nccl/issues/905
  example: "gpu02:811:860 [1] net_ib.cc:203 NCCL WARN NET/IB : mlx5_1:1 Got non-fatal async event: port error(10)"
ib_no_path:
  role: either
  text: ["ibv_modify_qp failed"]
  pattern: Connection timed out|Network is unreachable
  peer: true
  summary: two RDMA ports cannot reach each other
  remedy: Check the routes between their addresses. If the rails are separate networks, set NCCL_CROSS_NIC=0.
  confirmed_by: *links
  source: https://github.com/NVIDIA/nccl/issues/2013
  example: >-
    NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_0:1, curr state INIT,
    next state RTR, local GID index 3, local GID ::ffff:192.0.2.1, remote GID ::ffff:198.51.100.2
ib_wrong_gid:
  role: cause
  text: ["ibv_modify_qp failed"]
  pattern: Invalid argument|No such device|No data available
  summary: the GID index does not fit the port
  remedy: Unset NCCL_IB_GID_INDEX so that NCCL chooses, or set the index of the port's RoCE v2 address.
  confirmed_by: [gid_index_wrong, gid_index_differs, roce_without_gid]
  source: https://github.com/NVIDIA/nccl/issues/718
  example: "NCCL WARN Call to ibv_modify_qp failed with error Invalid argument"
ib_memory_not_locked:
  role: cause
  text: ["ibv_reg_mr", "ibv_create_qp", "ibv_create_cq"]
  pattern: Cannot allocate memory
  summary: the job could not lock memory for RDMA
  remedy: >-
    Run ulimit -l inside the job. If it is not unlimited, raise it where the job starts: in slurmd's unit, the container
    or the SSH session.
  confirmed_by: [ssh_memlock, slurmd_memlock, container_memlock, memlock_limited]
  source: https://github.com/NVIDIA/nccl-tests/issues/206
  example: "gpu01:811:860 [0] ibvwrap.cc:262 NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"
ib_no_device:
  role: note
  text: ["NET/IB : No device found"]
  summary: NCCL found no RDMA port, so between nodes it can use only sockets or a plugin
  remedy: If the nodes have RDMA adapters, check their ports, NCCL_IB_HCA, and that the job can open /dev/infiniband.
  confirmed_by: [no_active_port, hca_list_wrong, verbs_provider_missing, uverbs_not_loaded, rdma_devices_not_passed]
  source: NCCL 2.28.9
  example: "gpu01:733:733 [0] NCCL INFO NET/IB : No device found."
  real: [healthy]
networks_differ:
  role: either
  text: ["socketFinalizeAccept: wrong type"]
  summary: the nodes chose different networks, as when InfiniBand works on only some
  remedy: Run with NCCL_DEBUG=INFO, and repair RDMA on the nodes that print "Using network Socket".
  confirmed_by: [no_active_port, hca_list_wrong, verbs_provider_missing, uverbs_not_loaded, rdma_devices_not_passed]
  source: https://github.com/NVIDIA/nccl-tests/issues/188
  example: "NCCL WARN socketFinalizeAccept: wrong type 3 != 4"
ib_link_types_mixed:
  role: cause
  text: ["Try selecting NICs of only one link type"]
  summary: the job mixes InfiniBand and RoCE ports
  remedy: List ports of only one kind in NCCL_IB_HCA.
  confirmed_by: [hca_list_wrong]
  source: NCCL 2.30.7
  example: >-
    NCCL WARN NET/IB : Attempted to connect incompatible devices: [0]mlx5_0:1/IB and [1]mlx5_1:1/RoCE.
    Try selecting NICs of only one link type using NCCL_IB_HCA
nic_counts_differ:
  role: cause
  text: ["Detected mixed local Net device counts"]
  pattern: to continue
  summary: the nodes have different numbers of usable adapters
  remedy: Run gpufabric verify to find the node that lacks a port, or list the same ports on all in NCCL_IB_HCA.
  confirmed_by: [rail_lost, rail_without_link, port_without_lid, hca_list_wrong]
  source: NCCL 2.30.7
  example: >-
    NCCL WARN Detected mixed local Net device counts across ranks (min 7, max 8).
    Set NCCL_IGNORE_NET_MISMATCH=1 to continue.

# NCCL and RCCL
socket_unreachable:
  role: either
  text: ["StartConnect", "PollConnect"]
  pattern: ^(?!.{0,400}retrying).{0,400}(?:No route to host|caused connection abort|Network is unreachable|timed out)
  peer: true
  summary: NCCL cannot open a TCP connection to a peer
  remedy: Set NCCL_SOCKET_IFNAME to an interface that all nodes share, and open the firewalls between them.
  confirmed_by: [unreachable, firewall_blocks_jobs, socket_interface_local]
  source: https://github.com/NVIDIA/nccl/issues/207
  example: "NCCL WARN socketStartConnect: Connect to 192.0.2.2<40113> failed : No route to host"
no_socket_interface:
  role: cause
  text: ["no socket interface found"]
  summary: NCCL_SOCKET_IFNAME matches no network interface
  remedy: Set it to the name of an interface that is up on every node, as ip -br addr lists them, or unset it.
  confirmed_by: [socket_interface_missing]
  source: NCCL 2.28.9
  real: [no_interface]
no_network:
  role: cause
  text: ["Failed to initialize any NET plugin"]
  summary: NCCL could start no network, as when NCCL_NET names one that the node lacks
  remedy: Unset NCCL_NET, or install the plugin that it names and put it on the job's library path.
  confirmed_by: [no_active_port, verbs_provider_missing, uverbs_not_loaded, rdma_devices_not_passed]
  source: NCCL 2.28.9
  real: [no_network]
shared_memory_full:
  role: cause
  text: ["Error while creating shared memory segment"]
  summary: /dev/shm is too small for the job
  remedy: Enlarge it, with --shm-size for a container or a volume of medium Memory for a pod.
  confirmed_by: [shm_too_small, shm_unusable]
  source: https://github.com/NVIDIA/nccl/issues/342
  example: "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-Ab3dEf (size 9637888)"
fabric_manager_down:
  role: cause
  text: ["system not yet initialized"]
  summary: CUDA cannot start, because Fabric Manager has not set the NVSwitches up
  remedy: Start the service nvidia-fabricmanager. Its version must be the driver's.
  confirmed_by: &manager
    [multicast_broken,
     fabric_manager_not_running, fabric_manager_mismatch, fabric_manager_needs_nvlsm, nvlink_fabric_not_ready,
     cuda_init_802]
  source: https://github.com/NVIDIA/nccl-tests/issues/264
  example: "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized"
nvls_failed:
  role: cause
  text: ["nvls.cc", "Failed to bind NVLink SHARP"]
  pattern: NCCL WARN Cuda failure (?!.{0,10}out of memory)|Failed to bind NVLink SHARP
  summary: NVLink SHARP cannot start, as after a restart of Fabric Manager with no reset of the GPUs
  remedy: Stop Fabric Manager, reset the GPUs and start it again. Until then, set NCCL_NVLS_ENABLE=0.
  confirmed_by: *manager
  source: https://github.com/NVIDIA/nccl/issues/976
  example: "gpu01:811:860 [0] transport/nvls.cc:157 NCCL WARN Cuda failure 1 'invalid argument'"
imex_not_working:
  role: cause
  text: ["is available but not working on this system"]
  summary: NVLink between nodes does not work, because IMEX is not set up
  remedy: Run nvidia-imex on every node, and give the job a channel in /dev/nvidia-caps-imex-channels.
  confirmed_by: [imex_channel_missing, imex_not_running, imex_peers_differ, nvlink_clique_differs]
  source: NCCL 2.30.7
  example: "NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system."
duplicate_gpu:
  role: cause
  text: ["Duplicate GPU detected", "Multiple Ranks are using the same GPU"]
  summary: two ranks use the same GPU
  remedy: >-
    Start no more ranks on a node than it has visible GPUs, and have each call torch.cuda.set_device with its local rank.
  confirmed_by: [gpu_missing, gpu_lost, gpu_hidden]
  source: NCCL 2.28.9 and 2.30.7
  real: [duplicate_gpu]
nccl_versions_differ:
  role: cause
  text: ["Mismatched NCCL version detected"]
  summary: the ranks run different versions of NCCL
  remedy: Give every node the same environment. gpufabric verify shows which one differs.
  confirmed_by: [drift_software, mixed_versions, library_shadowed]
  source: NCCL 2.30.7
  example: "NCCL WARN Mismatched NCCL version detected : rank 0 version 23007 rank 8 version 22809"
message_truncated:
  role: cause
  text: ["message truncated", "Message truncated"]
  pattern: (?i)receiv(?:ing|ed) \d{1,20} bytes instead of
  summary: the ranks disagree on the size of a message
  remedy: Check that all ranks pass the same sizes to each collective, and have the same NCCL version and variables.
  confirmed_by: [drift_software, mixed_versions]
  source: NCCL 2.28.9
  real: [other_size]
hip_ipc_refused:
  role: cause
  text: ["hipIpcGetMemHandle failed"]
  summary: RCCL cannot share GPU memory between processes
  remedy: Try the other value of HSA_ENABLE_IPC_MODE_LEGACY, which container images often set.
  confirmed_by: [hip_ipc_failed]
  source: https://github.com/ROCm/rocm-systems/issues/2209
  example: "gpu01:811:860 [0] p2p.cc:235 NCCL WARN hipIpcGetMemHandle failed : invalid argument"
iommu_notice:
  role: note
  text: ['Missing "iommu=pt"']
  summary: RCCL asks for iommu=pt at every start, and this alone fails no job
  remedy: Add iommu=pt to the kernel's command line at the next reboot.
  source: https://github.com/ROCm/rccl/issues/1454
  example: 'gpu01:811:811 [0] init.cc:115 NCCL WARN Missing "iommu=pt" from kernel command line'
driver_library_differs:
  role: cause
  text: ["Driver/library version mismatch", "unsupported display driver / cuda driver combination"]
  summary: the driver's libraries do not match its kernel module
  remedy: After an upgrade of the driver, reboot the node. In a container, take an older compat library off the path.
  confirmed_by: [driver_mismatch, cuda_init_803]
  source: https://github.com/gpustack/gpustack/issues/4678
  example: "RuntimeError: Error 803: system has unsupported display driver / cuda driver combination"

# NVSHMEM and DeepEP
no_peer_memory:
  role: warning
  text: ["neither nv_peer_mem, or nvidia_peermem detected"]
  fatal_with: &needs_transport [no_transport, ep_timeout]
  summary: NVSHMEM skipped a transport, because no peer memory module is loaded
  remedy: Load nvidia_peermem on the host, which gpufabric's component gpudirect does.
  confirmed_by: [peer_module_not_loaded, nvshmem_misses_peer_module]
  source: NVSHMEM 3.4.5
  example: "ibgda.cpp:nvshmemt_init:3577: neither nv_peer_mem, or nvidia_peermem detected. Skipping transport."
ibgda_doorbell_unmapped:
  role: warning
  text: ["cudaHostRegister with IoMemory failed"]
  cleared_by: NIC handler will be CPU
  fatal_with: *needs_transport
  summary: the GPU cannot ring the adapter's doorbell, so IBGDA needs the CPU's help
  remedy: Load the driver with PeerMappingOverride=1, which gpufabric's component gpudirect sets, or install GDRCopy.
  confirmed_by: &ibgda [ibgda_options_missing, ibgda_options_not_applied, driver_options_overridden, ibgda_needs_mlx5]
  source: https://github.com/deepseek-ai/DeepEP/issues/55
  example: "WARN: cudaHostRegister with IoMemory failed with error=800. We may need to use a fallback path."
ibgda_not_started:
  role: warning
  text: ["init failed for transport: IBGDA"]
  fatal_with: *needs_transport
  summary: NVSHMEM could not start IBGDA, which DeepEP needs between nodes
  remedy: Run gpufabric verify, which checks the driver's options, the peer memory module and the adapters.
  confirmed_by: *ibgda
  source: NVSHMEM 3.4.5
  example: "transport.cpp:nvshmemi_transport_init:282: init failed for transport: IBGDA"
ibgda_address_refused:
  role: cause
  text: ["Unable to create ah", "create DCT share err"]
  summary: NVSHMEM could not make an address handle, a known fault of 3.4.5 on RoCE
  remedy: Use another version of NVSHMEM, and check the GID index.
  confirmed_by: [nvshmem_fails_on_roce, gid_index_wrong]
  source: https://github.com/NVIDIA/nvshmem/issues/21
  example: "ibgda.cpp:2234: NULL value Unable to create ah."
device_library_differs:
  role: cause
  text: ["NVSHMEM device library version"]
  pattern: does not match
  summary: the program was built with another NVSHMEM than the one that it loads
  remedy: Rebuild it against the NVSHMEM that the job loads, or take the other one off the library path.
  confirmed_by: [deepep_other_nvshmem, nvshmem_wheels_clash, library_shadowed]
  source: NVSHMEM 3.4.5
  example: "NVSHMEM device library version does not match with NVSHMEM host library version"
no_transport:
  role: victim
  text: ["building transport map failed"]
  summary: NVSHMEM has no transport to some of its peers
  remedy: Run with NVSHMEM_DEBUG=INFO to see why each transport was skipped.
  confirmed_by: [peer_module_not_loaded, nvshmem_misses_peer_module, no_active_port, ibgda_needs_mlx5]
  source: NVSHMEM 3.4.5
  example: "init.cu:1035: non-zero status: 7 building transport map failed"
ep_no_gin:
  role: cause
  text: ["!= NCCL_GIN_TYPE_NONE"]
  summary: DeepEP needs NCCL's GPU-initiated networking, and the node offers none
  remedy: Check that the job sees mlx5 adapters and a recent libmlx5. On one node, set EP_DISABLE_GIN=1.
  confirmed_by: [no_active_port, deepep_nccl_too_old, rdma_devices_not_passed]
  source: https://github.com/deepseek-ai/DeepEP/issues/629
  example: "RuntimeError: Assertion exception: props.ginType != NCCL_GIN_TYPE_NONE"
ep_timeout:
  role: victim
  text: ["DeepEP "]
  pattern: DeepEP (?:error|timeout|dispatch|combine|low-latency).{0,80}(?:timeout|check failed)|DeepEP timeout for
  summary: DeepEP waited in vain for another rank's data
  remedy: >-
    Read the log of the rank or node that the line waits for, and check its rails. If it never worked, check that this
    DeepEP fits its NVSHMEM.
  confirmed_by: [deepep_nvshmem_hangs, deepep_other_nvshmem, rail_lost, rail_without_link]
  source: https://github.com/deepseek-ai/DeepEP/issues/564
  example: "DeepEP timeout check failed: rank = 3, thread = 0, value = 1024)"

# UCX and libfabric
ucx_retries_exceeded:
  role: either
  text: ["Transport retry count exceeded on", " rlid="]
  pattern: Transport retry count exceeded on|\b(?:RC|DCI) QP 0x
  peer: true
  summary: a peer stopped answering UCX over RDMA
  remedy: *unanswered
  confirmed_by: *links
  source: https://github.com/openucx/ucx/issues/6669
  example: "[gpu01:4711:0:4711] ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81)"
ucx_gpu_memory_refused:
  role: cause
  text: ["ibv_reg_mr"]
  pattern: Bad address
  summary: the adapter could not register memory, as happens with GPU memory and no GPUDirect RDMA
  remedy: Load nvidia_peermem, or use the open driver with dma-buf.
  confirmed_by: [peer_module_not_loaded, peer_modules_clash]
  source: https://github.com/openucx/ucx/issues/8049
  example: "[1798377356.810201] [gpu01:4711 :0] ib_md.c:349  UCX  ERROR ibv_reg_mr(address=0x7f00) failed: Bad address"
efa_peer_unresponsive:
  role: either
  text: ["Unresponsive receiver"]
  summary: a peer does not answer over EFA
  remedy: >-
    If this came at the start, open the security group to itself in both directions, and keep the nodes in one subnet.
    If it came later, check that the peer is alive.
  confirmed_by: [unreachable, gpu_lost]
  source: https://github.com/ofiwg/libfabric/pull/8889
  example: "gpu01:811:902 [0] NCCL WARN NET/OFI Request completed with error. RC: 103. Error: Unresponsive receiver"
ofi_no_provider:
  role: warning
  text: ["NET/OFI Could not find any optimal provider"]
  fatal_with: [no_network]
  summary: NCCL's libfabric plugin did not start, so NCCL may have used sockets
  remedy: Check that fi_info -p efa lists devices inside the job.
  confirmed_by: [no_active_port, rdma_devices_not_passed]
  source: https://github.com/NVIDIA/nccl/issues/229
  example: "gpu01:811:811 [0] NCCL WARN NET/OFI Could not find any optimal provider"

# The job itself, and its launcher
gpu_out_of_memory:
  role: cause
  text: ["out of memory"]
  pattern: (?:Error|failure \d{0,3}):? {0,2}(?:CUDA |HIP |CUDA error. |')out of memory
  summary: a rank ran out of GPU memory
  remedy: Make the batch or the model smaller, and check that no other process holds memory on that GPU.
  source: torch 2.11.0
  real: [out_of_memory]
kernel_fault:
  role: cause
  text: ["an illegal memory access was encountered", "device-side assert triggered"]
  summary: a GPU kernel of the job made a bad access or failed an assertion
  remedy: Run with CUDA_LAUNCH_BLOCKING=1 to find the kernel. Suspect the GPU only if it is always the same one.
  confirmed_by: [gpu_ecc_uncorrected, gpu_row_remap_failed]
  source: CUDA 13.0's error texts
  example: "[rank3]: RuntimeError: CUDA error: an illegal memory access was encountered"
kernel_aborted:
  role: ending
  text: ["unspecified launch failure"]
  summary: a GPU kernel was aborted
  remedy: Give explain the node's kernel log too. Its Xid tells a fault of the GPU from one of the program.
  confirmed_by: [gpu_lost, gpu_missing, gpu_ecc_uncorrected]
  source: CUDA 13.0's error texts
  example: "[rank3]: RuntimeError: CUDA error: unspecified launch failure"
host_out_of_memory:
  role: cause
  text: ["oom_kill event", "oom-kill event", "ut of memory: Killed process", ": Out Of Memory", "OOMKilled"]
  summary: a process was killed because its job or node ran out of memory
  remedy: Ask for more memory, or use less, for example with fewer data loader workers.
  source: Slurm 22.05 and Linux 6.1
  example: "srun: error: gpu02: task 13: Out Of Memory"
no_disk_space:
  role: cause
  text: ["[Errno 28] No space left on device", "[Errno 122] Disk quota exceeded"]
  pattern: ^OSError
  summary: a disk or a quota is full
  remedy: Free space where the job writes its checkpoints, caches and temporary files.
  source: Python 3.12
  example: "[rank0]: OSError: [Errno 28] No space left on device"
rendezvous_port_taken:
  role: cause
  text: ["The server socket has failed to listen on any local network address"]
  summary: the port on which the ranks meet is in use
  remedy: End the earlier job that still holds it, or choose another MASTER_PORT.
  source: torch 2.14.1
  example: "torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address."
node_failed:
  role: cause
  text: ["DUE TO NODE FAILURE", "Node failure on "]
  summary: Slurm lost a node of the job
  remedy: sacct and sinfo -R name the node. Read its kernel log of the boot before.
  source: Slurm 22.05
  example: "srun: error: Node failure on gpu02"
time_limit:
  role: ending
  text: ["DUE TO TIME LIMIT"]
  summary: Slurm ended the job at its time limit
  remedy: If the job still made progress, ask for more time. If it hung, set a process group timeout below the limit.
  source: Slurm 22.05
  example: "slurmstepd: error: *** JOB 4711 ON gpu01 CANCELLED AT 2026-12-27T03:12:09 DUE TO TIME LIMIT ***"
job_cancelled:
  role: ending
  text: [" CANCELLED AT ", "SignalException: Process "]
  summary: the job was cancelled or preempted from outside
  remedy: Ask the scheduler who ended it, with sacct or kubectl describe pod.
  source: Slurm 22.05 and torch 2.14.1
  example: "slurmstepd: error: *** JOB 4711 ON gpu01 CANCELLED AT 2026-12-27T03:12:09 DUE TO PREEMPTION ***"
rank_crashed:
  role: ending
  lag: 10
  text: ["Segmentation fault", "Bus error", "exitcode: -11)", "exitcode  : -11 ", "exitcode: -7)", "exitcode  : -7 "]
  summary: a process crashed with a segmentation fault or a bus error
  remedy: Run with PYTHONFAULTHANDLER=1 to see where. A bus error often means that /dev/shm is full.
  source: torch 2.14.1 and Slurm 22.05
  example: "srun: error: gpu02: task 13: Segmentation fault (core dumped)"
rank_killed:
  role: ending
  lag: 10
  text: ["exitcode: -9)", "exitcode  : -9 ", " Killed", "signal 9 (Killed)"]
  pattern: 'exitcode {0,2}: -9|(?:tasks? [\d,-]{1,200}:|line \d{1,6}: {1,8}\d{1,8}) Killed|signal 9 \(Killed'
  summary: a rank was killed from outside, most often for want of host memory
  remedy: Look for "Out of memory" in that node's kernel log, and at the job's memory limit.
  source: torch 2.11.0
  real: [killed]

# Victims
collective_timeout:
  role: victim
  text: ["Watchdog caught collective operation timeout", "watchdog got stuck for", "ms for recv operation to complete"]
  summary: ranks waited in a collective until their timeout
  remedy: >-
    Give explain the logs of all ranks, and the nodes' kernel logs. With TORCH_FR_BUFFER_SIZE=2000 and
    TORCH_NCCL_DUMP_ON_TIMEOUT=1, torch leaves dumps that show which rank is missing.
  confirmed_by: &gone
    [unreachable, gpu_xid, nvswitch_sxid, gpu_needs_recovery, gpu_lost, gpu_missing, gpu_unreachable, gpu_ecc_uncorrected,
     rail_lost, link_flapped, nvlinks_lost]
  source: torch 2.11.0
  real: [stalls]
waited_for_rank_0:
  role: victim
  text: ["retrieving ncclUniqueId from [0]"]
  summary: ranks waited in vain for the first rank of their group to start NCCL
  remedy: Read that rank's log, and check that the others can reach MASTER_ADDR.
  source: torch 2.11.0
  real: [late]
rendezvous_incomplete:
  role: victim
  text: ["seconds waiting for clients", "The client socket has timed out after", "RendezvousTimeoutError"]
  summary: not all ranks came to the job's first meeting
  remedy: Check that every node started its ranks, and can reach MASTER_ADDR and MASTER_PORT.
  source: torch 2.14.1
  example: "torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 3/4 clients joined."
peer_gone:
  role: victim
  text:
    - Connection closed by remote peer
    - ncclRemoteError
    - remote process exited or there was a network error
    - Connection closed by peer
    - Connection reset by peer
    - Connection was likely closed
    - NCCL communicator was aborted
  # Other programs lose connections too, and torch's store warns of one at a clean shutdown.
  pattern: by remote peer|ncclRemoteError|remote process exited|NCCL WARN|^[\w.]{0,60}Error.{0,200}(?:gloo|NCCL|to recv)
  peer: true
  summary: ranks lost their connection to a peer
  remedy: Give explain the peer's log too; its first error is the cause.
  confirmed_by: *gone
  source: https://github.com/NVIDIA/nccl-tests/issues/185
  real: [killed, killed_silently, raises]
rank_exited:
  role: symptom
  text: ["failed (exitcode: ", "ChildFailedError", "srun: error: ", "exited on signal", "exited with non-zero status"]
  pattern: 'exitcode|ChildFailedError|srun: error: [\w.-]{1,100}: task|exited '
  summary: the launcher saw a rank fail
  remedy: Read that rank's own output.
  source: torch 2.11.0 and Slurm 22.05
  example: "srun: error: gpu02: task 13: Exited with exit code 1"

# What no rule above knows
library_warning:
  role: warning
  text: ["NCCL WARN"]
  pattern: NCCL WARN (?!NET/Plugin|Failed to open libibverbs)
  summary: NCCL printed a warning that gpufabric does not know
  remedy: If the job failed and nothing above says why, start from this line.
  source: NCCL 2.30.7
  example: "gpu01:811:860 [0] ibvwrap.cc:150 NCCL WARN Call to ibv_alloc_pd failed with error Permission denied"
error_line:
  role: warning
  text: ["ERROR", "FATAL", "error: ", "command not found", ": No such file or directory"]
  pattern: '^(?:[\w./-]{1,100}: )?(?:ERROR:|FATAL\b|error: )|: line \d{1,6}: '
  summary: a program printed an error that gpufabric does not know
  remedy: If the job failed and nothing above says why, start from this line.
  source: Bash 5.2
  example: "/var/spool/slurmd/job04711/slurm_script: line 9: torchrun: command not found"
unknown_failure:
  role: unknown
  text: ["Error", "Exception", "UCX  ERROR", "UCX ERROR", "Test NCCL failure", "Test CUDA failure", "non-zero status: ",
         "terminate called", "with exception: ", "Fatal Python error", "KeyboardInterrupt"]
  pattern: >-
    (?x) ^[\w.]{0,100}(?:Error|Exception)(?:\(\w{1,60}\))?(?::\s|$) | ^KeyboardInterrupt | ^terminate\scalled
    | ^Fatal\sPython | UCX\s{1,2}ERROR | Test\s(?:NCCL|CUDA)\sfailure | :\snon-zero\sstatus:
    | watchdog\sthread\sterminated
  summary: the job failed, and the cause is unknown; this is its first error
  remedy: Read the log around that line. If it points to a node, run gpufabric verify there.
  source: Python 3.12 and torch 2.11.0
  real: [raises]

# These have no line of their own.
collective_mismatch:
  role: cause
  summary: the ranks called different collectives, or passed different sizes
  remedy: This is a bug in the job. Find the branch or the data that makes those ranks differ.
  source: torch 2.11.0
  real: [other_collective, other_size]
rank_behind:
  role: absent
  summary: a rank never entered the collective in which the others waited
  remedy: >-
    Find what that rank was doing, from its last output or with py-spy dump. If it is on the same node each time, run
    gpufabric verify there.
  confirmed_by: *gone
  source: torch 2.11.0
  real: [stalls]
rank_silent:
  role: absent
  summary: a rank reported nothing, while the others waited for it or lost it
  remedy: It has hung or died, or its log is missing here. Read its output, and its node's kernel log.
  confirmed_by: *gone
  source: torch 2.11.0
  real: [killed_silently, late]
log_not_read:
  role: warning
  summary: some files were not read, or not to their end
  remedy: If they belong to the job, give them as text or gzip. What they hold is no part of this answer.
  source: gpufabric
