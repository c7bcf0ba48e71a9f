---
argument_specs:
  main:
    short_description: The environment and the memory limit that jobs get
    description:
      - Writes `env.sh` under the prefix, for logins, commands over the mesh and Slurm's tasks, with
        `gpufabric-run` and `job.env` for other launchers, and lifts the limit on locked memory. See [run jobs](../../docs/run-jobs.md).
    options:
      job_env_gid_index:
        description: Also set the node's GID index for NCCL and NVSHMEM, which otherwise choose it themselves.
        type: bool
        default: false
      job_env_variables:
        description: More variables, or other values for gpufabric's. Null leaves one out.
        type: dict
        default: {}
