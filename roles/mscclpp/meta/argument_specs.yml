---
argument_specs:
  main:
    short_description: MSCCL++, built once for each kind of node
    description:
      - Builds MSCCL++ for CUDA or ROCm, and loads its extension before the switch. On ROCm it needs `gpufabric_python`.
        It does not need torch, but refuses one for another CUDA major. See [builds](../../docs/reference/builds.md).
      - Its dependencies come from the platform's extra, such as `cuda13` or `rocm7`, or else from the source's
        requirements file. They go beside it, and packages that the environment has are used as they are. If one of
        those is too old, nothing is switched, and `dependency_too_old` gives the command that upgrades it.
      - It links GDRCopy where the node has `/usr/include/gdrapi.h` or gets the role `gdrcopy`, provided that the
        builder has GDRCopy too. For a GDRCopy elsewhere, add `-DMSCCLPP_USE_GDRCOPY=ON`. The archs 10.0 and 10.3 also
        get their `a` code, which FP8 reductions in the NVLink switch need.
      - Its import needs a GPU, so without one only its libraries are loaded.
      - Its version comes from git's tags, or without them from the source's `VERSION` file.
    options:
      mscclpp_version:
        description: A commit, tag or branch in place of the pinned commit. SGLang 1.0 is released with
          `sglang-v0.10.1`.
        type: str
      mscclpp_repo:
        description: A git repository in place of upstream's.
        type: str
      mscclpp_url:
        description: The address of a source archive. Needs `mscclpp_checksum`.
        type: str
      mscclpp_checksum:
        description: The sha256 of `mscclpp_url`.
        type: str
      mscclpp_src:
        description: A source folder or source archive on the controller.
        type: str
      mscclpp_remote_src:
        description: A source folder or source archive on the node.
        type: path
      mscclpp_patches:
        description: Patch files on the controller, as a list, or as lists by CUDA major.
        type: raw
      mscclpp_cmake_args:
        description: A list of CMake arguments, such as `-DMSCCLPP_USE_IB=OFF`. They come last, so they win.
        type: raw
      mscclpp_cmake_args_file:
        description: A file of CMake arguments on the controller, of at most 64 KiB, with quotes and `#` comments as in a
          shell. They come after gpufabric's own and before `mscclpp_cmake_args`.
        type: str
      mscclpp_downloads:
        description: A `repo`, a `version` or both in place of the pinned ones, for each of `json`, `nanobind` and
          `dlpack`. They are fetched before the build, so that CMake need not download them.
        type: dict
        default: {}
      mscclpp_extras:
        description: A list of extras besides the platform's, such as `benchmark` and `test`.
        type: raw
      mscclpp_mpi:
        description: Install mpi4py and the distribution's Open MPI, and prove that they load. Turn it off if you have
          your own MPI; only MSCCL++'s tests and benchmarks need one. A node with DOCA, MLNX_OFED or EFA gets only
          mpi4py, for the vendor's MPI.
        type: bool
        default: true
      mscclpp_rocm_archs:
        description: A list of AMD archs, such as `gfx942` and `gfx950`, in place of the node's own. CUDA follows
          `gpufabric_archs`.
        type: raw
      mscclpp_replace:
        description: Uninstall a copy that gpufabric did not install, once the new one is proven.
        type: bool
        default: false
