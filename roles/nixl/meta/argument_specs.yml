---
argument_specs:
  main:
    short_description: NIXL, which moves a KV cache between nodes
    description:
      - >-
        Installs NVIDIA's wheel for the CUDA major of the environment's torch, and the package `nixl` that jobs import. The
        wheel brings its own UCX. On a node with AWS's EFA stack it also installs `libhwloc15`, for the libfabric plugin.
      - >-
        `auto` includes it only if one of its settings is given. The wheel is loaded before the switch, and torch is never
        changed. Python packages that it needs and the environment lacks go beside it, and leave with it.
      - >-
        A copy that the environment has already is kept, if it is for the same platform and its version fits.
      - >-
        `pip check` misses the wheel of the other CUDA major, which `nixl` requires and never loads.
    options:
      nixl_version:
        description: A release from 1.1.0 on. Unset, the pinned one, or what the environment's vLLM or SGLang requires.
          A release that they rule out is refused.
        type: str
      nixl_replace:
        description: Uninstall a copy that gpufabric did not install, once the new one is proven.
        type: bool
        default: false
