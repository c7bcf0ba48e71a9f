"""The NVIDIA module's options as modprobe will give them, and the file of ours that adds those for IBGDA."""

from __future__ import annotations

import re
from pathlib import Path

from .._base.sysroot import Sysroot
from .records import DriverOption

OUR_FILE = "/etc/modprobe.d/zz-gpufabric-nvidia.conf"
DWORDS, STREAM_OPS = "NVreg_RegistryDwords", "NVreg_EnableStreamMemOPs"
# Debian gives the module's file another name, and options go by that one.
MODULE_NAMES = r"nvidia(_current|_tesla(_\d+)?)?(_open)?"
_FOLDERS = ("/lib/modprobe.d", "/usr/lib/modprobe.d", "/usr/local/lib/modprobe.d", "/run/modprobe.d", "/etc/modprobe.d")
_VALUE = r"""("[^"]*"|'[^']*'|\S*)"""


def configured(root: Sysroot) -> list[DriverOption]:
    """Each setting of the two options, in the order in which the kernel gets them. The last one wins."""
    files = {name: f"{folder}/{name}" for folder in _FOLDERS for name in root.names(folder) or ()}
    found: list[DriverOption] = []
    for path in (files[name] for name in sorted(files) if name.endswith(".conf")):
        for line in re.sub(r"\\\r?\n", "", root.text(path) or "").splitlines():
            words = line.split(None, 2)
            if len(words) == 3 and words[0] == "options" and re.fullmatch(MODULE_NAMES, words[1].replace("-", "_")):
                found += _settings(path, words[2], r"(?:^|\s)")
    return found + _settings("/proc/cmdline", root.text("/proc/cmdline") or "", r"\bnvidia\.")


def _settings(source: str, text: str, start: str) -> list[DriverOption]:
    pairs = re.findall(rf"{start}({DWORDS}|{STREAM_OPS})={_VALUE}", text)
    return [{"source": source, "name": name, "value": value.strip("\"'")} for name, value in pairs]


def effective(settings: list[DriverOption]) -> dict[str, str]:
    """In the form of /proc/driver/nvidia/params."""
    return {setting["name"][len("NVreg_") :]: setting["value"] for setting in settings}


def merged_dwords(theirs: str) -> str:
    """RegistryDwords is one string, so ours must repeat the user's."""
    kept = [word.strip() for word in re.split("[;,]", theirs) if word.strip()]
    kept = [word for word in kept if word.partition("=")[0].strip().lower() != "peermappingoverride"]
    return "".join(f"{word};" for word in [*kept, "PeerMappingOverride=1"])


def options_text(modules: list[str], theirs: str) -> str:
    return "".join(f'options {module} {STREAM_OPS}=1 {DWORDS}="{merged_dwords(theirs)}"\n' for module in modules)


def initramfs_marker(prefix: str) -> Path:
    """Holds the options that the initramfs was last built with."""
    return Path(prefix, "gpudirect", "initramfs")
