---
argument_specs:
  main:
    short_description: pplx-kernels, built once for each kind of node
    description:
      - Runs only when it is named or one of its settings is given. It needs Python 3.12 and an NVSHMEM with CMake files,
        so NVSHMEM then comes from NVIDIA's archive unless it is built from source. Its library is really loaded before
        the switch. Upstream has deprecated the project. See [builds](../../docs/reference/builds.md).
      - The pinned commit links `libnvshmem.a`, so it needs an NVSHMEM before 3.5. For torch 2.12 and later it is compiled
        as C++20, in place of upstream's C++17.
    options:
      pplx_version:
        description: A commit, tag or branch in place of the pinned commit.
        type: str
      pplx_repo:
        description: A git repository in place of upstream's.
        type: str
      pplx_url:
        description: The address of a source archive. Needs `pplx_checksum`.
        type: str
      pplx_checksum:
        description: The sha256 of `pplx_url`.
        type: str
      pplx_src:
        description: A source folder or source archive on the controller.
        type: str
      pplx_remote_src:
        description: A source folder or source archive on the node.
        type: path
      pplx_patches:
        description: Patch files on the controller, as a list, or as lists by CUDA major.
        type: raw
      pplx_editable:
        description: Keep the checkout in the environment, and import from it.
        type: bool
        default: false
      pplx_replace:
        description: Uninstall a copy that gpufabric did not install, once the new one is proven.
        type: bool
        default: false
