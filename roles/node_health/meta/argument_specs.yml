---
argument_specs:
  main:
    short_description: The checks as a program on the node
    description:
      - Installs `bin/gpufabric-health` under the prefix, for Slurm, NHC, node-problem-detector and Prometheus. `auto`
        includes it once it is installed or configured. See [check on the node](../../docs/check-on-the-node.md).
    options:
      node_health_fail_on:
        description: >-
          The warnings that are a problem, as every error is. `hardware` stands for those of a rail, an NVLink, a PCIe link
          or a GPU's memory that has failed. `all`, `none` and the ids of findings work too.
        type: list
        elements: str
        default: [hardware]
      node_health_drain:
        description: As Slurm's `HealthCheckProgram`, drain the node while it has a problem.
        type: bool
        default: false
      node_health_scontrol:
        description: Slurm's `scontrol`. Give its path if it is not in the system's folders.
        type: str
        default: scontrol
      node_health_textfile:
        description: A `.prom` file in the folder of the node exporter's textfile collector. A systemd timer then writes
          it every minute.
        type: path
      node_health_timeout:
        description: After how many seconds the result is unknown.
        type: int
        default: 10
