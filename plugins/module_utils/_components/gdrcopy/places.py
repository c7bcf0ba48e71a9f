"""The files that go with GDRCopy's packages."""

from __future__ import annotations

UNIT = "gpufabric-gdrdrv.service"
DKMS_OVERRIDE = "/etc/dkms/gdrdrv.conf"
# Under the prefix's libexec.
NODE_SCRIPT = "gdrdrv-node"
SOURCE_FINDER = "nvidia-source"
