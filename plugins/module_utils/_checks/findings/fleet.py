"""What only the controller can find: by comparing nodes, by testing between them, or with JMESPath."""

from __future__ import annotations

from ..entry import Entry, by_id

ENTRIES = by_id(
    Entry(
        "imex_not_running",
        "warning",
        "IMEX does not run, so NVLink does not reach other trays",
        "List the domain's trays in nodes_config.cfg, the same on each, and start nvidia-imex.",
        hides=("imex_channel_missing",),
    ),
    Entry(
        "imex_peers_differ",
        "error",
        "a tray's IMEX peer list differs from its peers'",
        "Give every tray of the domain the same file, in the same order, then restart nvidia-imex on each.",
        hides=("nvlink_clique_differs",),
    ),
    Entry(
        "nvlink_clique_differs",
        "warning",
        "GPUs are outside the NVLink clique of their IMEX domain",
        "Check the rack's NVLink partitions, and that the peer list is this rack's. "
        "Waive this where one domain spans several partitions on purpose.",
    ),
    Entry(
        "drift_hardware",
        "warning",
        "it has other rails or another number of GPUs than like nodes",
        "Jobs over unequal nodes hang. Restore what it lacks, or tell the kinds apart with gpufabric_drift_group.",
    ),
    Entry(
        "roce_mtu_differs",
        "warning",
        "its RoCE rails have another MTU than those of like nodes, so NCCL can fail or hang between them",
        "Give every node's rails one MTU with ip link set INTERFACE mtu N, and in the network's configuration. "
        "Tell nodes on separate fabrics apart with gpufabric_drift_group.",
        hides=("roce_mtu_mixed",),
    ),
    Entry("drift_software", "info", "its software differs from that of like nodes", "Bring them to one version."),
    Entry(
        "mixed_versions",
        "warning",
        "the fleet is left on mixed versions",
        "Run site.yml on these nodes, and keep jobs from spanning both versions until then.",
    ),
    Entry(
        "expectation_failed",
        "error",
        "an expectation does not hold",
        "Compare the expression with the node's facts in report.json. Repair the node, or change gpufabric_expect.",
    ),
    Entry(
        "fabric_port_dead",
        "error",
        "RDMA traffic fails on a port, with partners that work",
        "Check the port's cable, switch port, address, MTU and firewall. If only GPU memory fails, check GPUDirect.",
    ),
    Entry(
        "fabric_port_slow",
        "warning",
        "a port is slow, with partners that are not",
        "Check the port's error counters, cable and PCIe link, and ACS on the way to its GPU.",
    ),
    Entry(
        "fabric_path_bad",
        "error",
        "RDMA fails or is slow between two ports that both work with others",
        "Check the switches and routes between them.",
    ),
    Entry(
        "fabric_undecided",
        "error",
        "RDMA fails or is slow, and it cannot be told which end is at fault",
        "Run again with two more nodes that are known to work. If all fail, check the switches, firewall and floor.",
    ),
    Entry(
        "fabric_no_perftest",
        "warning",
        "the fabric test left the node out, because perftest cannot be used",
        "Install perftest, as the role rdma does, or set gpufabric_fabric_perftest.",
    ),
    Entry(
        "fabric_not_run",
        "warning",
        "the fabric test could not be run on the node",
        "Set what the evidence names, or choose an idle node, and run fabric.yml again.",
    ),
)
