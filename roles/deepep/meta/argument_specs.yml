---
argument_specs:
  main:
    short_description: DeepEP, built once for each kind of node
    description:
      - Installs a preset, any commit or a prebuilt wheel into the target environment. Combinations that compile and then
        fail or hang are refused first. The environment is switched only after the extension has shown code for the
        node's arch and a link to the right NVSHMEM, and has loaded after torch. See
        [which DeepEP](../../docs/reference/deepep.md) and
        [builds](../../docs/reference/builds.md).
    options:
      deepep_preset:
        description: The generation, with its pinned commit and its rules. `auto` follows the environment's vLLM or
          SGLang, and its NVSHMEM and NCCL; for a wheel or a known commit, it is that one's own.
        type: str
        choices: [auto, v1, hybrid-ep, v2, v2.5]
        default: auto
      deepep_version:
        description: A commit, tag or branch in place of the preset's.
        type: str
      deepep_wheel:
        description: A prebuilt wheel on the index, such as `sgl-deep-ep==0.1.2.post1`.
        type: str
      deepep_repo:
        description: A git repository in place of upstream's.
        type: str
      deepep_url:
        description: The address of a source archive or a wheel. Needs `deepep_checksum`.
        type: str
      deepep_checksum:
        description: The sha256 of `deepep_url`.
        type: str
      deepep_src:
        description: A source folder, source archive or wheel on the controller.
        type: str
      deepep_remote_src:
        description: A source folder, source archive or wheel on the node.
        type: path
      deepep_patches:
        description: Patch files on the controller, as a list, or as lists by CUDA major.
        type: raw
      deepep_edits:
        description: Literal replacements in the source, each with `path`, `find` and `replace`. One that matches nothing
          is an error.
        type: list
        elements: dict
        default: []
        options:
          path: {description: The file., type: str, required: true}
          find: {description: The text to replace., type: str, required: true}
          replace: {description: The new text., type: str, required: true}
      deepep_cpu_timeout:
        description: Seconds that the CPU waits in a dispatch. Unset, 1000 for `hybrid-ep` and upstream's otherwise.
          V2.5 takes it from the job instead.
        type: int
      deepep_build_env:
        description: "Variables for the build, such as `{HYBRID_EP_MULTINODE: 1}`."
        type: dict
        default: {}
      deepep_nvshmem_versions:
        description: The NVSHMEM versions that your commit works with, such as `>=3.5.19,<3.9`, in place of the preset's.
        type: str
      deepep_editable:
        description: Keep the checkout in the environment, and import from it.
        type: bool
        default: false
      deepep_replace:
        description: Uninstall a copy that gpufabric did not install, once the new one is proven.
        type: bool
        default: false
