---
argument_specs:
  main:
    short_description: An SSH mesh for mpirun, with its own sshd
    description:
      - Lets users reach every node from every other with plain `ssh`, and writes `mesh/hostfile` under the prefix.
        Under `auto` it is left out on a node that slurmd or kubelet manages, unless one of its settings is given.
        See [run jobs](../../docs/run-jobs.md).
    options:
      ssh_mesh_user:
        description: The first user. Unset, the one that Ansible logs in as.
        type: str
      ssh_mesh_users:
        description: More users, up to 100. Each gets keys of their own.
        type: list
        elements: str
        default: []
      ssh_mesh_port:
        description: The port of the mesh's sshd.
        type: int
        default: 22345
      ssh_mesh_address:
        description: The node's address in the mesh, as an address, a name, or a network such as `10.1.0.0/16`. Unset,
          the one that Ansible uses if it is the node's own, or else that of its default route.
        type: str
      ssh_mesh_remove:
        description: Inventory names, or ranges such as `gpu[03-04]`, to take out of the mesh.
          Nothing else takes a node out.
        type: list
        elements: str
        default: []
      ssh_mesh_rotation:
        description: Any text, such as a date. When it changes, every node gets new keys.
        type: str
      slots:
        description: The node's slots in the hostfile. Hostfile inventories set it. Unset, the number of GPUs.
        type: int
