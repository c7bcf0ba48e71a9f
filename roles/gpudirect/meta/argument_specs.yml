---
argument_specs:
  main:
    short_description: GPUDirect RDMA, and the driver options for IBGDA
    description:
      - Finds how the NICs can reach GPU memory, and loads what that needs now and at boot. The report shows the path as
        this component's version. See [the kernel side](../../docs/reference/kernel.md).
    options:
      gpudirect_path:
        description: The path. `auto` keeps a loaded module, else takes one that can load, else DMA-BUF.
        type: str
        choices: [auto, dmabuf, nvidia_peermem, nv_peer_mem]
        default: auto
      gpudirect_ibgda:
        description: True sets the driver options that DeepEP needs between nodes; they relax a check of the driver's, and
          need a reboot. False removes them. Unset keeps what an earlier run did.
        type: bool
