---
argument_specs:
  main:
    short_description: Mooncake's transfer engine, which moves a KV cache between nodes
    description:
      - >-
        Installs the wheel for the environment's torch, which may be for CUDA 12, CUDA 13 or ROCm 7, and the system's curl,
        NUMA and verbs libraries. A node with DOCA, MLNX_OFED or EFA keeps its vendor's verbs.
      - >-
        `auto` includes it only if one of its settings is given. The wheel is loaded before the switch, and torch is never
        changed. Python packages that it needs and the environment lacks go beside it, and leave with it.
      - >-
        A copy that the environment has already is kept, if it is for the same platform and its version fits.
      - >-
        Its commands, such as `mooncake_master`, are in `_gpufabric/mooncake/current/bin` under `site-packages`.
      - >-
        It does not install the wheels for EFA. Install `mooncake-transfer-engine-efa` or `-efa-cuda13` yourself there.
    options:
      mooncake_version:
        description: A release from 0.3.10 on. Unset, the pinned one, or what the environment's vLLM or SGLang requires.
          A release that they rule out is refused.
        type: str
      mooncake_replace:
        description: Uninstall a copy that gpufabric did not install, once the new one is proven.
        type: bool
        default: false
