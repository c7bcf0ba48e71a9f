"""What goes wrong when a component is planned, built, installed and proven."""

from __future__ import annotations

from ..entry import Entry, by_id, conflict, failure

ENTRIES = by_id(
    conflict(
        "archs_unknown",
        "there is no GPU arch to build for",
        "Set gpufabric_archs, such as 9.0; on ROCm, the component's own setting, such as gfx942.",
    ),
    conflict(
        "arch_unsupported",
        "the component, the toolkit or torch does not support a GPU arch",
        "Use a version that supports it, or build for other archs with gpufabric_archs.",
    ),
    conflict(
        "torch_missing",
        "the target Python has no torch for this GPU platform",
        "Install one there, or set gpufabric_python to an environment that has it.",
    ),
    conflict(
        "python_too_old", "the component needs a newer Python than the target", "Set gpufabric_python to a newer one."
    ),
    conflict(
        "consumer_pin_unmet",
        "the environment's vLLM or SGLang requires another version of the component",
        "Unset the component's version, such as nixl_version, or set it to one that fits.",
    ),
    conflict(
        "foreign_install",
        "the environment has a copy of the component that gpufabric did not install",
        "Set the component's replace setting, such as deepep_replace=true, or add it to gpufabric_skip.",
    ),
    Entry(
        "torch_toolkit_mismatch",
        "warning",
        "torch and the toolkit are for different major versions of CUDA",
        "Set gpufabric_cuda_home to a toolkit for torch's CUDA, or use a torch for this one.",
    ),
    Entry(
        "nvshmem_differs_from_torch",
        "warning",
        "the NVSHMEM to install differs from the one that torch loads",
        "Unset nvshmem_version.",
    ),
    Entry(
        "gcc_too_old",
        "warning",
        "a source needs a newer GCC than the node builds with",
        "Set gpufabric_gcc, or use a newer release of the OS.",
    ),
    Entry("gcc_too_new", "warning", "the toolkit refuses the GCC that the node builds with", "Set gpufabric_gcc."),
    # Building.
    failure(
        "build_prerequisite",
        "a compiler, header or library that the build needs is missing or does not work",
        "Install what the finding names on the node that builds, and run again.",
    ),
    failure(
        "wrong_source",
        "the source is not of the kind that the settings say",
        "Set the component's preset to the one that the finding names, or use another source.",
    ),
    failure(
        "patch_failed",
        "a patch does not apply to the source",
        "Set the component's version to the one that the patch was made for, or make the patch anew.",
    ),
    failure(
        "edit_failed",
        "an edit finds no such file or text in the source",
        "Change the edit to text that this version has, or choose the version that it was written for.",
    ),
    failure("build_failed", "the build failed", "Read the first error in the evidence. It also names the whole log."),
    failure("build_timeout", "the build took too long", "Raise gpufabric_build_timeout."),
    failure(
        "build_killed", "the build was killed, often for lack of memory", "Lower gpufabric_build_jobs, and run again."
    ),
    failure(
        "build_crashed",
        "gpufabric itself failed during the build",
        "This is a bug in gpufabric. Report it, with this evidence.",
    ),
    failure("builder_lost", "the nodes that were to build the component were lost", "Run again."),
    failure("store_missing", "gpufabric_store is not a folder on the node", "Mount it, or make it."),
    failure(
        "artifact_missing",
        "a build that the node should hold is not in its store",
        "Give all nodes the same gpufabric_store, and check that it is mounted.",
    ),
    failure("artifact_damaged", "a build was damaged in a store or on its way", "Run again."),
    # Installing and proving.
    failure(
        "python_install_failed",
        "Python packages could not be installed or listed",
        "Read the installer's message in the evidence, and check gpufabric_index_url and the environment.",
    ),
    failure(
        "dependency_too_old",
        "the new package needs a newer version of one that gpufabric leaves as it is",
        "Upgrade that one yourself, or choose an older version of the new package.",
    ),
    failure("extra_missing", "the package has no such extra", "Choose a version that has it, or other extras."),
    failure(
        "extension_missing",
        "the package came without its compiled extension",
        "Read the build's log, and check that the source and the preset go together.",
    ),
    failure(
        "library_damaged",
        "a built library is no usable ELF file",
        "Build it again with gpufabric_rebuild, or use another source.",
    ),
    failure(
        "depends_on_build_folder",
        "a built library looks for others in the build's folder",
        "Make its build use $ORIGIN in the rpath.",
    ),
    failure(
        "arch_missing",
        "a built library has no code for one of the GPUs",
        "Build it for that arch, or use a wheel that has it.",
    ),
    failure(
        "built_without_nvshmem",
        "the extension was built without NVSHMEM, so it cannot work between nodes",
        "Use a source or a wheel that links NVSHMEM.",
    ),
    failure(
        "nvshmem_mismatch",
        "the extension loads another NVSHMEM than it was built against",
        "Use the version that torch loads: unset nvshmem_version.",
    ),
    failure(
        "wheel_for_other_torch",
        "the wheel was made for another torch",
        "Use a wheel made for this torch, or build from source.",
    ),
    failure(
        "import_failed",
        "the new package does not import",
        "Read the import's error in the evidence, and choose a version that fits this torch and toolkit.",
    ),
    # Kernel modules.
    failure(
        "module_not_loadable",
        "a kernel module does not load",
        "Read the kernel's lines in the evidence, and build the module for this kernel and driver.",
    ),
    failure(
        "module_key_rejected",
        "Secure Boot refuses a kernel module",
        "Enrol the key that signs it with mokutil --import, and reboot.",
    ),
)
