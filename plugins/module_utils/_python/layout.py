"""Where gpufabric's files are in a Python environment. The planner and the node both go by this."""

from __future__ import annotations

import re
from pathlib import Path

FOLDER = "_gpufabric"
PREFIX_NOTE = ".prefix"  # in the folder of a component: the prefix of the run that last installed it
ITEM_RECORD = "record.json"  # in the folder of a component that installs item by item, and so has no release

# Builds for the GPU platform, which nothing that gpufabric installs may replace.
TORCH_PACKAGES = ("torch", "triton", "pytorch-triton", "pytorch-triton-rocm", "triton-rocm")


class Layout:
    def __init__(self, site_packages: str, component: str, name: str, editable: bool = False) -> None:
        home = Path(site_packages, FOLDER, component)
        self.release = home / name
        self.stage = home / ".stage"
        self.checkout = home / f"{name}-checkout" if editable else None
        self.pth = Path(site_packages, f"gpufabric-{component}.pth")
        # Relative, so that an environment works wherever it is mounted.
        folders = filter(None, (self.checkout, self.release))
        self.pth_text = "".join(f"{folder.relative_to(site_packages)}\n" for folder in folders)


class LeadingLayout(Layout):
    """A release that is imported in preference to the environment's own packages, which a plain path is not."""

    def __init__(self, site_packages: str, component: str, name: str) -> None:
        super().__init__(site_packages, component, name)
        self.pth_text = (
            f"import sys; site, release = {site_packages!a}, {str(self.release)!a}; "
            "release in sys.path or sys.path.insert(sys.path.index(site) if site in sys.path else 0, release)\n"
        )


def node_name(hostname: str) -> str:
    """Among the users of a shared environment."""
    return re.sub(r"[^A-Za-z0-9-]", "_", hostname)


def users_folder(site_packages: str) -> Path:
    """Each node that uses a shared environment keeps a file here, with its GPU archs."""
    return Path(site_packages, FOLDER, "nodes")
