"""The findings about GDRCopy, besides those of its checks."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, failure
from ..._kernel.modules import SIGNING_REMEDY

ENTRIES = by_id(
    Entry(
        "nvidia_sources_missing",
        "warning",
        "GDRCopy cannot be built, because the kernel sources of the loaded driver are missing",
        "Install that driver's source or DKMS package.",
    ),
    Entry("gdrcopy_too_old", "warning", "GDRCopy is too old for this kernel", "Raise gdrcopy_version."),
    Entry("secure_boot_key", "warning", "the kernel may refuse gdrdrv, under Secure Boot", SIGNING_REMEDY),
    Entry(
        "gdrcopy_needs_host",
        "info",
        "a container has GDRCopy's library; the host must provide its module",
        "Run the role gdrcopy on the host, and start the container with --device /dev/gdrdrv.",
    ),
    failure(
        "package_missing",
        "GDRCopy's build did not give all of its packages",
        "Set gdrcopy_version to a release, or use a source that builds them.",
    ),
    failure(
        "kernel_headers_missing",
        "the headers of the running kernel cannot be installed",
        "Install linux-headers for this kernel, or boot one that has them.",
    ),
    failure(
        "dkms_build_failed",
        "DKMS could not build gdrdrv for this kernel",
        "Read the compiler's error in the evidence, and try a later gdrcopy_version.",
    ),
    failure(
        "gdrcopy_unusable", "GDRCopy is installed, and cannot open its driver", "Look for gdrdrv in the kernel log."
    ),
    failure("gdrcopy_sanity_failed", "GDRCopy's own test fails", "Run gdrcopy_sanity -v on the node."),
)
