"""What goes wrong when sources, packages and bundles are fetched."""

from __future__ import annotations

from ..entry import by_id, conflict, failure

ENTRIES = by_id(
    failure(
        "download_failed",
        "a file could not be downloaded",
        "Check the route to it, or set gpufabric_mirrors, gpufabric_index_url or gpufabric_proxy.",
    ),
    failure(
        "checksum_missing", "no checksum is known for a download", "Set the component's checksum to the file's sha256."
    ),
    failure(
        "checksum_mismatch",
        "a download does not have the expected checksum",
        "Check the address and the mirror. Change the checksum setting only if you trust the new file.",
    ),
    failure(
        "bad_archive",
        "an archive cannot be unpacked",
        "Check that the address gives the archive itself, and not a web page.",
    ),
    failure(
        "wheel_not_found",
        "the index has no wheel of that version for this Python and CPU",
        "Choose another version, or another gpufabric_index_url.",
    ),
    failure(
        "unknown_revision",
        "a repository has no such tag, branch or commit",
        "Set the component's version to one that git ls-remote shows.",
    ),
    failure(
        "git_failed",
        "a git command failed",
        "Read git's message in the evidence, and check that git works on the node.",
    ),
    failure(
        "source_too_large", "a source folder has too many files", "Name the project's own folder, and not one above it."
    ),
    conflict(
        "owner_untrusted",
        "a user could change a source or toolkit, and so choose code that others run",
        "Use a copy that only root can change, or name that user in gpufabric_trusted_users.",
    ),
    # OS packages.
    failure(
        "apt_failed",
        "apt could not read its sources, or install or remove packages",
        "Run apt-get update on the node, repair the package sources that it complains of, and run again.",
    ),
    failure(
        "apt_locked",
        "another program held the package lock for too long",
        "Let it finish, or raise gpufabric_lock_timeout.",
    ),
    failure(
        "apt_would_harm",
        "apt would touch a driver or remove another package, so it was not run",
        "Make that change yourself in a maintenance window, or hold the packages, and run again.",
    ),
    failure(
        "dpkg_interrupted",
        "dpkg was interrupted in work that is not gpufabric's",
        "Run dpkg --configure -a and apt-get --fix-broken install in a maintenance window, and run again.",
    ),
    failure(
        "packages_missing",
        "OS packages are missing, and gpufabric_manage_system is false",
        "Install those in the evidence with apt-get, and run again.",
    ),
    # Bundles.
    failure(
        "bundle_unusable",
        "the bundle's manifest is missing or cannot be read",
        "Set gpufabric_bundle to the bundle's folder, or make the bundle again.",
    ),
    failure(
        "bundle_unfinished",
        "the run that made the bundle did not finish",
        "Run bundle.yml again where there is a network.",
    ),
    failure(
        "bundle_item_missing",
        "the bundle lacks something that this node needs",
        "Run bundle.yml again with the same settings, on a node like this one.",
    ),
    failure(
        "bundle_direct_address",
        "a dependency is named by its address, so a bundle cannot hold it",
        "Use a version of the package whose dependencies all come from an index.",
    ),
)
