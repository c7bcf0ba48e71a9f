"""What a run finds of its own progress, of its settings, and when it undoes something."""

from __future__ import annotations

from ..entry import NOT_DONE, UNKNOWN, Entry, by_id, failure

ENTRIES = by_id(
    Entry(
        "unreachable",
        "error",
        "the node cannot be reached, or was lost during the run",
        "Check that it is up and that ssh to it works, then run again.",
        why_no_waiver=UNKNOWN,
    ),
    Entry(
        "module_failed",
        "error",
        "one of gpufabric's modules failed on the node",
        "Check that sudo and Python 3.8 or later work there. Run again with -vvv to see more.",
        why_no_waiver=UNKNOWN,
    ),
    Entry(
        "remote_tmp_unusable",
        "error",
        "Ansible cannot make its temporary folder on the node",
        "Let the login user write to its home, or set ansible_remote_tmp to a folder such as /var/tmp.",
        why_no_waiver=UNKNOWN,
    ),
    Entry(
        "garbled_answer",
        "error",
        "the node's answer does not have the form that it should",
        "Run the module gpufabric.stack.gpu_facts on the node and read its answer.",
        why_no_waiver=UNKNOWN,
    ),
    Entry(
        "unfinished",
        "error",
        "the run did not finish on the node",
        "Read the run's output, and run again.",
        why_no_waiver=UNKNOWN,
    ),
    Entry(
        "internal_error",
        "error",
        "gpufabric itself failed while it worked on the node's data",
        "This is a bug in gpufabric, and says nothing about the node. Report it, with this evidence.",
        why_no_waiver=UNKNOWN,
    ),
    failure(
        "bad_setting",
        "a setting has a value that cannot be used",
        "Give it a value of the form that the evidence names, and run again.",
    ),
    failure("listed_twice", "the inventory lists one machine under several names", "Keep one of these names."),
    failure(
        "environment_listed_twice",
        "one Python is known under two names",
        "Keep one of the names in gpufabric_environments, or give the other a Python of its own.",
    ),
    Entry(
        "environment_dropped",
        "info",
        "the node has an environment that the settings no longer name, so it is neither changed nor checked",
        "Name it in gpufabric_environments again, or run uninstall.yml with gpufabric_only_environments set to it.",
    ),
    failure(
        "python_unusable",
        "the target Python does not run",
        "Set gpufabric_python to a Python that runs on the node, or repair its environment.",
    ),
    failure(
        "toolkit_unusable",
        "gpufabric_cuda_home names no usable toolkit",
        "Set it to the folder that holds bin/nvcc, or unset it.",
    ),
    failure(
        "folder_noexec",
        "the prefix or the folder for builds is mounted noexec",
        "Set gpufabric_prefix or gpufabric_build_dir to a folder on another file system, or mount this one with exec.",
    ),
    failure(
        "folder_untrusted",
        "another user could swap files that root will use",
        "Choose a folder that only root can write, or set its owner and mode with chown and chmod.",
    ),
    failure(
        "cache_untrusted",
        "the package cache is not a folder of the environment's owner",
        "Remove what is at that path, and run again.",
    ),
    failure("locked", "another run is at work on the node", "Run again when it has ended."),
    failure(
        "disk_full",
        "the disk is full, or too full for a build",
        "Free some space where the evidence says, and run again.",
    ),
    failure(
        "file_error",
        "a file could not be read or written",
        "Check the path and its permissions. System changes need root or sudo.",
    ),
    failure(
        "user_step_failed",
        "a step that runs as an unprivileged user crashed or took too long",
        "Check that the user's files can be read, also over NFS, and run again.",
    ),
    failure(
        "container_missing",
        "the container that gpufabric_container names does not exist",
        "Create it, or set gpufabric_container to a name that docker ps shows.",
    ),
    failure(
        "container_stopped", "the container that gpufabric_container names is not running", "Start it, and run again."
    ),
    failure(
        "container_failed",
        "gpufabric could not run in the container",
        "Check that it has Python 3.8 or later and free space, and run again.",
    ),
    # Components.
    failure(
        "component_refused",
        "a component was asked for by name, and the node cannot have it",
        "Give the node what the summary asks for, or take the component out of gpufabric_components.",
    ),
    Entry(
        "component_pending",
        "warning",
        "a component is not set up as the settings ask",
        "Run site.yml.",
        why_no_waiver=NOT_DONE,
    ),
    failure("component_broken", "an installed component is damaged", "Run site.yml to repair it."),
    failure(
        "not_converged",
        "a component is still not in place after its role ran",
        "Find what else changes it during the run, and run again.",
    ),
    failure(
        "role_failed",
        "a task of a component's role failed",
        "Read the task's error in the evidence, or run again with -vvv.",
    ),
    failure(
        "shared_environment_conflict",
        "nodes that share a Python environment want different things in it",
        "Give them the same settings, or an environment each.",
    ),
    Entry(
        "deferred",
        "warning",
        "work waits, usually for the node to be idle",
        "Run again when the jobs have ended, or set gpufabric_allow_busy=true.",
        why_no_waiver=NOT_DONE,
    ),
    Entry(
        "newer_default",
        "info",
        "a component stays with what an earlier gpufabric chose",
        "To move, run site.yml once with gpufabric_rebuild set to the component.",
    ),
    # Rollouts and reboots.
    Entry(
        "reboot_required",
        "warning",
        "a change takes effect only after a reboot",
        "Run reboot.yml, or reboot the node yourself.",
        why_no_waiver=NOT_DONE,
    ),
    failure(
        "reboot_failed",
        "the node did not come back healthy from its reboot",
        "Look at its console and at its other findings, then run reboot.yml again.",
    ),
    failure("left_drained", "the node was drained, and resuming it failed", "Resume it in the scheduler yourself."),
    # Rollback and uninstall.
    failure(
        "nothing_named",
        "no component was named to undo",
        "Name one of those in the evidence with gpufabric_components.",
    ),
    failure(
        "not_installed",
        "the component to roll back is not installed",
        "Leave this node or this component out of the rollback.",
    ),
    failure(
        "no_previous_version",
        "the component has no previous version to roll back to",
        "Run site.yml with the old settings.",
    ),
    failure(
        "previous_damaged", "the previous version of the component is not whole", "Run site.yml with the old settings."
    ),
    failure(
        "rollback_mismatch",
        "the previous version does not fit what the node has now",
        "Roll back what it was built with too, or run site.yml with the old settings.",
    ),
    failure("still_needed", "another installed component needs the one to uninstall", "Uninstall both together."),
    Entry(
        "package_list_damaged",
        "warning",
        "the list of the OS packages that gpufabric added cannot be read, so an uninstall leaves them",
        "Find them in /var/log/apt/history.log, remove those that you do not need, and delete the list.",
        why_no_waiver=NOT_DONE,
    ),
    Entry("kept", "info", "an uninstall left some things in place", "Remove them if you wish."),
    Entry(
        "undoes_rollback",
        "warning",
        "a component was rolled back, and site.yml with these settings undoes that",
        "To stay on the old version, restore the old settings.",
        why_no_waiver=NOT_DONE,
    ),
    Entry(
        "rollback_undone",
        "info",
        "this run undid the rollback of a component",
        "To go back, restore the old settings and run site.yml.",
    ),
)
