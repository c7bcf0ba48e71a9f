---
argument_specs:
  main:
    short_description: One complete, versioned NVSHMEM prefix
    description:
      - Makes `nvshmem/current` under the prefix a folder with `include` and `lib`, and with the `libnvshmem_host.so`
        that wheels lack. It is switched only after the library has loaded, reported the right version and shown
        IBGDA support.
    options:
      nvshmem_from:
        description: Where NVSHMEM comes from. `auto` takes the copy that the target torch loads, or else NVIDIA's wheel;
          the archive if pplx is wanted or installed; and the source if a patch, option, profile or ref is set.
        type: str
        choices: [auto, torch, wheel, archive, source]
        default: auto
      nvshmem_version:
        description: Unset, the version that the target torch loads, or else the pinned one.
        type: str
      nvshmem_url:
        description: The address of a wheel, an archive or a source archive, in place of NVIDIA's. Needs `nvshmem_checksum`.
        type: str
      nvshmem_checksum:
        description: The download's sha256. Unset, the pinned one, or else the one that the index or NVIDIA's manifest lists.
        type: str
      nvshmem_src:
        description: A wheel, an archive, a source archive or a source folder on the controller.
        type: str
      nvshmem_remote_src:
        description: A wheel, an archive, a source archive or a source folder on the node.
        type: path
      nvshmem_patches:
        description: Patch files on the controller, as a list, or as lists by CUDA major.
        type: raw
      nvshmem_repo:
        description: A git repository in place of upstream's.
        type: str
      nvshmem_ref:
        description: The commit, tag or branch to build, in place of the pinned source archive.
        type: str
      nvshmem_profile:
        description: The transports of a source build. `ibgda` has IBGDA alone; `ibrc_gdrcopy` adds IBRC and GDRCopy.
        type: str
        choices: [ibgda, ibrc_gdrcopy]
        default: ibgda
      nvshmem_options:
        description: "CMake options that override the profile's, such as `{NVSHMEM_NVTX: false}`."
        type: dict
        default: {}
