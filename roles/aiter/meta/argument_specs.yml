---
argument_specs:
  main:
    short_description: AITER, at the revision that SGLang pins or at yours
    description:
      - Runs on AMD nodes when it is named or one of its settings is given. It needs ROCm and a `gpufabric_python` with
        a ROCm torch. The arch is the hardware's, and one that AITER lacks is refused. No AMD GPU has run this role; it
        was tested on simulated GPUs with a stand-in AITER.
      - The revision is `aiter_version`, or the pin of one stage of SGLang's `rocm.Dockerfile`. That is the image's
        `GPU_ARCH` if it names a ROCm version, or else the stage for the node's arch and ROCm, such as `gfx942-rocm720`.
        Plain `gfx942` serves a ROCm older than all of those. Any other ROCm gets a pin only if all the arch's stages
        agree on it.
      - The Dockerfile may also revert commits or edit files of that revision. A build here does not, and names those
        changes in the warning `aiter_unpatched` until you give `aiter_patches`.
      - An AITER that the environment already has is kept if it is at that commit, edited or not, and the image is for
        this arch. Otherwise a wheel is built with its submodules and imported, and only then is the old one
        uninstalled; its checkout stays. torch, Triton and other packages of the environment are used as they are.
        Too old a torch or Triton gets a warning; another package that is too old stops the switch, and is named. See
        [builds](../../docs/reference/builds.md).
      - Compiled kernels are kept until AITER, the arch, ROCm or torch changes. The role looks after the package's `jit`
        folder, the target's `AITER_JIT_DIR` and `aiter_jit_dirs`.
      - A killed build leaves locks, and jobs then hang at `waiting for baton release`. They are removed, on a busy node
        too, when no process uses the build folder. On a network file system or a container's volume the holder may be
        elsewhere, so they stay and are reported.
    options:
      aiter_version:
        description: A commit, tag or branch in place of the Dockerfile's pin.
        type: str
      aiter_dockerfile:
        description: SGLang's `rocm.Dockerfile` on the target, of at most 1 MiB. By default, `docker/rocm.Dockerfile`
          under `sglang_rocm_checkout`.
        type: path
      aiter_stage:
        description: The Dockerfile's stage, in place of the one for the node's arch and ROCm.
        type: str
      aiter_repo:
        description: A git repository in place of upstream's.
        type: str
      aiter_url:
        description: The address of a source archive that includes the submodules. Needs `aiter_checksum`.
        type: str
      aiter_checksum:
        description: The sha256 of `aiter_url`.
        type: str
      aiter_src:
        description: A source folder or source archive on the controller.
        type: str
      aiter_remote_src:
        description: A source folder or source archive on the target.
        type: path
      aiter_patches:
        description: A list of patch files on the controller.
        type: raw
      aiter_archs:
        description: A list of archs, such as `gfx942`, for a machine without GPUs.
        type: raw
      aiter_prebuild:
        description: AITER's `PREBUILD_KERNELS`. With 0, every kernel is compiled on first use. SGLang's pin for
          gfx1250 takes only 0.
        type: int
        choices: [0, 1, 2, 3]
        default: 0
      aiter_build_requirements:
        description: What its build imports. These go beside the build, not into the environment.
        type: list
        elements: str
        default: [pandas==2.2.3, psutil==7.0.0, pybind11==3.0.1]
      aiter_replace:
        description: Uninstall an AITER at another commit that gpufabric did not install, once the new one is proven.
        type: bool
        default: true
      aiter_jit_dirs:
        description: More JIT folders on the target, such as `/home/alice/.aiter/jit`, which AITER uses when a job
          cannot write to the package.
        type: list
        elements: str
        default: []
      aiter_clear_kernels:
        description: Clear compiled kernels and locks in this run, stale or not. Those of a wheel that gpufabric built
          stay.
        type: bool
        default: false
      aiter_warmup:
        description: Run the warm-up script as the environment's owner, once for each set of kernels. A failure is a
          warning in this and later reports; `gpufabric_force` tries again.
        type: bool
        default: false
      aiter_warmup_script:
        description: A Python file on the target. By default, `amd_ci_warmup_aiter.py` of `sglang_rocm_checkout`.
        type: path
      aiter_warmup_timeout:
        description: Seconds after which the warm-up counts as failed.
        type: int
        default: 3600
