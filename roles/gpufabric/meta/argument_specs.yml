---
argument_specs:
  main:
    short_description: Observes, plans, applies, verifies and reports
    description:
      - The run that `site.yml` makes, as a role for your own playbooks. Its settings apply to every other role.
    options:
      gpufabric_hosts:
        description: >-
          The nodes to work on, as a host pattern given with `-e`. Unset, the group `gpu_nodes`, or every host of an
          inventory that has no groups.
        type: raw
      gpufabric_expect_nodes:
        description: The size of the fleet. A run whose inventory has fewer nodes is refused.
        type: int
      gpufabric_sliced:
        description: >-
          Set this when the run has only a slice of the fleet, as in AWX. It leaves the SSH mesh and reboots to a run
          that has the whole fleet.
        type: bool
        default: false
      gpufabric_components:
        description: >-
          The components to install, as a list or separated by commas; or `auto` or `none`. What they need is added.
          With `auto`, a component that a node cannot use is left out. If you name it, that node fails.
        type: raw
        default: auto
      gpufabric_skip:
        description: Components to leave out.
        type: raw
        default: []
      gpufabric_fail_on:
        description: The statuses that make the run exit non-zero.
        type: list
        elements: str
        choices: [failed, unreachable, reboot_required, deferred, degraded]
        default: [failed, unreachable]
      gpufabric_require_gpu:
        description: Whether a node without a GPU fails. Set it to false for builders, login nodes and image builds.
        type: bool
        default: true
      gpufabric_python:
        description: >-
          The interpreter of an existing Python environment to install into. Unset, gpufabric makes `venv` under the
          prefix.
        type: path
      gpufabric_environments:
        description: >-
          Several Python environments on each node: a mapping from a name to the settings in which that environment
          differs, such as `gpufabric_python` and `deepep_preset`. Unset, the node has one.
        type: dict
        default: {}
      gpufabric_only_environments:
        description: >-
          The environments that this run is for, as a list or separated by commas. Unset, all. A rollback or an uninstall
          then leaves the node's own components alone.
        type: raw
        default: []
      gpufabric_container:
        description: A running container that the Python-level components go into. The toolkit and Python are then the
          container's, and the target is its `python3` unless `gpufabric_python` is set.
        type: str
      gpufabric_container_engine:
        description: What runs that container. `auto` asks each that is installed.
        type: str
        choices: [auto, docker, podman]
        default: auto
      gpufabric_rocm_home:
        description: The ROCm installation. Unset, the first found of `ROCM_PATH`, the usual folders and `PATH`.
        type: path
      gpufabric_cuda_home:
        description: The CUDA toolkit. Unset, the first found of `CUDA_HOME`, the usual folders and `PATH`.
        type: path
      gpufabric_archs:
        description: The CUDA archs to build for. `auto` takes each node's own; `portable` takes those of 9.0, 10.0 and
          10.3 that the toolkit has; or give a list.
        type: raw
        default: auto
      gpufabric_prefix:
        description: Where gpufabric keeps its files on nodes. No other user may be able to write it.
        type: path
        default: /opt/gpufabric
      gpufabric_report_dir:
        description: Where the controller writes `report.json`.
        type: path
        default: reports
      gpufabric_manage_system:
        description: If false, nothing outside the prefix and the Python environment is changed.
        type: bool
        default: true
      gpufabric_force:
        description: Run every component's installation, even if it seems to be in place.
        type: bool
        default: false
      gpufabric_rebuild:
        description: Components to compile again. They move to today's default, and a tag or branch that they follow is
          looked up again.
        type: raw
        default: []
      gpufabric_store:
        description: >-
          A folder that all nodes mount. They then share their builds through it, and not through the controller. It
          must belong to root or to the login user.
        type: path
      gpufabric_bundle:
        description: A folder on the controller. `bundle.yml` fills it; any other run then takes everything from it, and
          downloads nothing.
        type: str
      gpufabric_bundle_list:
        description: Make `bundle.yml` only print the addresses to mirror.
        type: bool
        default: false
      gpufabric_build_dir:
        description: Where builds run. Unset, `build` under the prefix.
        type: path
      gpufabric_gcc:
        description: The major version of GCC for CUDA builds, such as 13. It is installed if the release has it. Unset,
          the node's `c++`.
        type: int
      gpufabric_build_jobs:
        description: Parallel compiler jobs. Unset, one for each core, as far as free memory goes.
        type: int
      gpufabric_build_cache_mb:
        description: The most that ccache keeps on a builder, in MB, for each component and user. V(0) builds without it.
        type: int
        default: 2000
      gpufabric_build_timeout:
        description: Seconds after which a build is ended.
        type: int
        default: 7200
      gpufabric_trusted_users:
        description: >-
          Users, by name or uid, whose sources, toolkits and scripts may be built and run for others, even by root.
          The login user needs no entry.
        type: list
        elements: str
        default: []
      gpufabric_keep_versions:
        description: How many versions of a component a node keeps, with their artifacts, build folders and logs. Those
          that a rollback could need always stay.
        type: int
        default: 3
      gpufabric_keep_packages:
        description: Make `uninstall.yml` leave the OS packages that gpufabric added, except GDRCopy's own.
        type: bool
        default: false
      gpufabric_allow_busy:
        description: Change a node, and run probes that move data, even while jobs run on it. That can break the jobs.
        type: bool
        default: false
      gpufabric_rollout:
        description: >-
          Batch sizes for a staged change, such as `1,10,25%`. The last size repeats. A single size means one node
          first and then batches of that size, and `true` means `1,25%`. Unset, all nodes change at once.
        type: raw
      gpufabric_rollout_max_failures:
        description: >-
          How many nodes may fail before a staged change stops. A failure in the first batch always stops it.
        type: int
        default: 0
      gpufabric_allow_reboot:
        description: Let `site.yml` reboot the nodes that need it.
        type: bool
        default: false
      gpufabric_reboot_batch:
        description: How many nodes reboot at a time, given with `-e`. Unset, one.
        type: int
      gpufabric_reboot_timeout:
        description: Seconds that a node has to come back. Unset, 1800.
        type: int
      gpufabric_settle_timeout:
        description: Seconds that a node has to become healthy once it is back.
        type: int
        default: 300
      gpufabric_drain_command:
        description: >-
          A command that keeps new jobs off a node. It runs as root before the node's reboot or staged change. Give a
          list or a string; no shell reads it.
        type: raw
      gpufabric_resume_command:
        description: >-
          The command that undoes the drain. It runs as root once the node is healthy again, or if it stayed busy.
        type: raw
      gpufabric_scheduler_host:
        description: The inventory host that runs the drain and resume commands. Unset, the node itself.
        type: str
      gpufabric_drain_timeout:
        description: Seconds to wait for a drained node's jobs.
        type: int
        default: 3600
      gpufabric_peer_access:
        description: Which GPU pairs must have peer access. `auto` asks for what the topology promises.
        type: str
        choices: [auto, all, nvlink, none]
        default: auto
      gpufabric_expect:
        description: JMESPath expressions over a node's facts, which must give true. A list, a mapping from labels, or a
          text with one on each line.
        type: raw
        default: []
      gpufabric_expect_gpus:
        description: The number of GPUs that a node must have.
        type: int
      gpufabric_expect_active_ports:
        description: The least number of active RDMA data ports.
        type: int
      gpufabric_expect_rate_gbps:
        description: >-
          The least rate of the ports that `gpufabric_expect_active_ports` counts. If that is unset, of every active
          data port.
        type: float
      gpufabric_accept_hardware:
        description: >-
          Make the GPUs, rails and NVLinks that the nodes have now their normal, so that a loss is no longer reported, and
          close their Xids, link flaps and errors. It is taken only from `-e`.
        type: bool
        default: false
      gpufabric_drift_group:
        description: Nodes are compared with those that have the same value here. Unset, with those of the same GPU model.
        type: str
      gpufabric_deferred_days:
        description: How many days a busy node's changes may wait before that is a warning.
        type: float
        default: 7
      gpufabric_event_hours:
        description: How many hours a link's flaps and errors stay a finding. An Xid that is older when it is first seen
          is no alarm.
        type: float
        default: 24
      gpufabric_compare_with:
        description: An earlier report on the controller, to list the changes since. Unset, each node's last state in
          the `fleet.json` of `gpufabric_report_dir`.
        type: str
      gpufabric_waive:
        description: >-
          Findings that should not count, as a mapping from the id to your reason. `gpufabric_waive_ID` says the same
          for one finding, and adds up over a node's groups.
        type: dict
        default: {}
      gpufabric_prove_tests:
        description: >-
          The tests of `prove.yml`: `auto` for all that the environment and the hardware allow, `none`, or some of `gpu`,
          `rdma`, `gloo`, `nccl`, `deepep`, `mscclpp`, `nixl` and `mooncake`. `site.yml` runs them on a node alone after it
          has changed it.
        type: raw
        default: auto
      gpufabric_prove_user:
        description: Whose job the ranks are. Unset, the owner of the Python environment, or the login user if that is root.
        type: str
      gpufabric_prove_env:
        description: More variables for the ranks. They may differ between nodes.
        type: dict
        default: {}
      gpufabric_prove_ranks_per_node:
        description: From 1 to 64. Unset, one for each GPU. More ranks than GPUs share them.
        type: int
      gpufabric_prove_launcher:
        description: What starts the ranks. With `slurm`, each group waits for an allocation, and sudo is not used.
        type: str
        choices: [ansible, slurm]
        default: ansible
      gpufabric_prove_slurm_options:
        description: More options for `srun`, such as `--partition=gpu`.
        type: list
        elements: str
        default: []
      gpufabric_prove_slurm_wait:
        description: Seconds to wait for an allocation. Nodes that get none are `deferred`.
        type: int
        default: 60
      gpufabric_prove_timeout:
        description: Seconds after which the ranks of one round are ended, their imports included.
        type: int
        default: 180
      gpufabric_prove_port:
        description: The TCP port on a group's first node at which its ranks meet.
        type: int
        default: 29517
      gpufabric_prove_like_fraction:
        description: >-
          The fraction of the speed of like GPUs or nodes that one must reach. Missing the default is a warning, and
          missing any other value an error. 0 turns this off.
        type: float
        default: 0.7
      gpufabric_prove_link_fraction:
        description: >-
          The fraction of what their rails carry that NCCL's all-to-all must reach between two nodes. Missing the default
          is a warning, and missing any other value an error. 0 turns this off.
        type: float
        default: 0.4
      gpufabric_fabric_pairs:
        description: The fabric test's pairs. In a `ring`, each node writes to the next. `all` takes up to 32 nodes.
        type: str
        choices: [ring, all]
        default: ring
      gpufabric_fabric_devices:
        description: The RDMA devices that the fabric test uses. Empty, all but those for storage and management.
        type: list
        elements: str
        default: []
      gpufabric_fabric_memory:
        description: With `auto`, the fabric test uses GPU memory where both ends of a pair can. `gpu` also uses a
          GPU that shares no PCIe switch with the port.
        type: str
        choices: [auto, gpu, host]
        default: auto
      gpufabric_fabric_link_fraction:
        description: >-
          The fraction of the slower link's rate that a pair must reach in the fabric test. Missing the default is a
          warning, and missing any other value an error. 0 turns this off.
        type: float
        default: 0.5
      gpufabric_fabric_median_fraction:
        description: >-
          The fraction of the median of similar pairs that a pair must reach in the fabric test. Missing the default
          is a warning, and missing any other value an error. 0 turns this off.
        type: float
        default: 0.8
      gpufabric_fabric_seconds:
        description: Seconds of traffic for each pair on each rail.
        type: int
        default: 4
      gpufabric_fabric_timeout:
        description: >-
          Seconds that perftest may take beyond `gpufabric_fabric_seconds`, and that Ansible may take for one step on
          one node.
        type: int
        default: 30
      gpufabric_fabric_perftest:
        description: The `ib_write_bw` to run. Unset, the one on root's `PATH`.
        type: path
      gpufabric_fabric_address:
        description: The node's IPv4 address, name or network at which perftest and ranks meet. Unset, the address that
          Ansible connects to if it is the node's own, or else that of its default route.
        type: str
      gpufabric_fabric_port:
        description: The TCP port for the handshake on the first rail. Each further rail takes the next.
        type: int
        default: 18515
      gpufabric_probe_timeout:
        description: Seconds after which a GPU library counts as hung.
        type: int
        default: 60
      gpufabric_lock_timeout:
        description: Seconds to wait for the package manager or for another run.
        type: int
        default: 600
      gpufabric_index_url:
        description: The Python package index.
        type: str
        default: https://pypi.org/simple
      gpufabric_fallback_index_url:
        description: An index to try when the first one fails. Unset, no other is ever used.
        type: str
      gpufabric_python_cache:
        description: A folder, in the container if there is one, that keeps downloaded Python packages between runs.
        type: path
      gpufabric_mirrors:
        description: Maps the start of an address to the start of its mirror's. The longest match wins.
        type: dict
        default: {}
      gpufabric_proxy:
        description: The HTTP proxy for nodes' downloads.
        type: str
      gpufabric_no_proxy:
        description: Hosts to reach without the proxy, separated by commas.
        type: str
      gpufabric_stall_timeout:
        description: Seconds without data after which a transfer is cut and retried. It is tried three times. Also how long a
          builder may be out of reach before another takes over.
        type: int
        default: 60
