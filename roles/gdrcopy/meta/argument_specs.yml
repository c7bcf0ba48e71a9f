---
argument_specs:
  main:
    short_description: GDRCopy's library, tests and kernel module
    description:
      - Builds upstream's four debs once, installs them, and proves that the module is loaded, that a user can open
        `/dev/gdrdrv` and that `gdrcopy_sanity` passes. In a container it installs the library only.
        See [the kernel side](../../docs/reference/kernel.md).
    options:
      gdrcopy_version:
        description: The release, 2.5.1 or later. Unset, the pinned one. Set it also when you name another source.
        type: str
      gdrcopy_debs:
        description: Prebuilt packages to take instead, each with its `url` and `checksum`.
        type: list
        elements: dict
        default: []
        options:
          url: {description: The address., type: str, required: true}
          checksum: {description: The sha256., type: str, required: true}
      gdrcopy_repo:
        description: A git repository in place of upstream's.
        type: str
      gdrcopy_url:
        description: The address of a source archive. Needs `gdrcopy_checksum`.
        type: str
      gdrcopy_checksum:
        description: The sha256 of `gdrcopy_url`.
        type: str
      gdrcopy_src:
        description: A source folder or source archive on the controller.
        type: str
      gdrcopy_remote_src:
        description: A source folder or source archive on the node.
        type: path
      gdrcopy_patches:
        description: Patch files on the controller, as a list, or as lists by CUDA major.
        type: raw
      gdrcopy_replace:
        description: Install over a GDRCopy that gpufabric did not install. Otherwise such a node is left as it is.
        type: bool
        default: false
