---
argument_specs:
  main:
    short_description: MoRI, AMD's library for expert parallelism and KV transfer
    description:
      - >-
        Installs AMD's wheel `amd-mori` beside a torch for ROCm 7, with the system's gRPC, PCI, NUMA and verbs libraries. The
        wheels are for Python 3.10 on Ubuntu 22.04 and Python 3.12 on Ubuntu 24.04; anything else is refused.
      - >-
        `auto` includes it only if one of its settings is given. The wheel is loaded before the switch, and torch is never
        changed. Python packages that it needs and the environment lacks go beside it, and leave with it.
      - >-
        A copy that the environment has already is kept, if it is for the same platform and its version fits.
      - >-
        This role has never installed the real wheel, and `prove.yml` has no test for it. Jobs also need `hipcc`, and the
        verbs provider of the NIC's vendor.
    options:
      mori_version:
        description: A release from 1.2.4 on. Unset, the pinned one, or what the environment's vLLM or SGLang requires.
          A release that they rule out is refused.
        type: str
      mori_replace:
        description: Uninstall a copy that gpufabric did not install, once the new one is proven.
        type: bool
        default: false
