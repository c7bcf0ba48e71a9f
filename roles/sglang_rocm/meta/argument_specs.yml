---
argument_specs:
  main:
    short_description: SGLang and its kernels for ROCm, from a checkout
    description:
      - Runs when it is named, or when `sglang_rocm_checkout` is set. It needs `gpufabric_python` with a ROCm torch.
        It has run only on simulated GPUs with a stand-in project; no AMD GPU has run it.
      - The kernel package, in `python/sglang/kernels/aot` or the older `sgl-kernel`, is built for the node's gfx arch,
        and again only when that folder changes. See [builds](../../docs/reference/builds.md). SGLang is built with
        `python/pyproject_other.toml`, and again when `python` or `rust` changes. Both are built from a copy, and
        nothing is written in the checkout. An arch that its `setup_rocm.py` does not list is refused.
      - Both are staged and imported before the switch, so a failure leaves the previous install in use. They come ahead
        of the environment's own packages. An older SGLang stays installed but hidden, and is in use again if you delete
        `gpufabric-sglang_rocm.pth`. The current release and the one before it are kept.
      - Dependencies that the environment lacks, or has in a version that SGLang excludes, go beside SGLang and come
        first too. torch, Triton, AITER, and packages that have a local version or came from a file are used as they
        are, whatever SGLang pins. One that is below a stated minimum gets the warning `environment_package_too_old`.
    options:
      sglang_rocm_checkout:
        description: The absolute path of an SGLang checkout on the node, or in its container if one is named.
        type: str
      sglang_rocm_extras:
        description: A list of the extras of `python/pyproject_other.toml`, such as `all_hip` or `dev_hip`.
        type: raw
        default: [srt_hip]
      sglang_rocm_editable:
        description: Import SGLang's files from the checkout, through a link to each, so that edits count at once and
          the checkout's bytecode is neither read nor written. A new file or a changed kernel needs another run.
        type: bool
        default: false
      sglang_rocm_arch:
        description: The arch to build for where there is no GPU, such as `gfx942`.
        type: str
      sglang_rocm_build_env:
        description: Variables for the build of SGLang's own wheel. The default leaves out its Rust extensions, which
          need cargo.
        type: dict
        default: {SGLANG_BUILD_RUST_EXTS: none}
      sglang_rocm_patches:
        description: A list of patch files on the controller, for the copy of the kernel package's folder.
        type: raw
