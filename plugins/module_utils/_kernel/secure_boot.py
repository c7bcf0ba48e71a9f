"""Whether the kernel will accept the modules that DKMS signs."""

from __future__ import annotations

import os
import re

from .._base.process import run
from .._base.sysroot import Sysroot, first_match

_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
_FRAMEWORK = "/etc/dkms/framework.conf"
_SETTING = re.compile(r"""^[ \t]*(?:export +)?(mok_signing_key|mok_certificate)=["']?([^"'\s]*)""", re.MULTILINE)
# mokutil's exit status differs between versions, and it says "already" of a request that nobody has confirmed.
_TRUSTED = re.compile(r"is already (enrolled|in db|in the built-in trusted keyring)")


def unenrolled_key(root: Sysroot) -> str | None:
    """Why the kernel may refuse a module that DKMS signs, if it checks signatures."""
    secure_boot = (root.text(_SECURE_BOOT) or "").endswith("\x01")
    if not secure_boot and root.text("/sys/module/module/parameters/sig_enforce") != "Y":
        return None
    cause, certificate = "Secure Boot is on" if secure_boot else "the kernel enforces signatures", _certificate(root)
    if not root.exists(certificate):
        return f"{cause}, and DKMS has no signing key yet: {certificate} is missing"
    answer = run(["mokutil", "--test-key", certificate])
    if "in the enrollment request" in answer.stdout:
        return f"{cause}, and the enrolment of {certificate} has yet to be confirmed on the console"
    return None if _TRUSTED.search(answer.stdout + answer.stderr) else f"{cause}, and {answer.last_line}"


def _certificate(root: Sysroot) -> str:
    """As DKMS chooses it: the last setting wins, and Ubuntu has its own unless a signing key is named."""
    drop_ins = sorted(name for name in root.names(f"{_FRAMEWORK}.d") or [] if re.fullmatch(r"[^.].*\.conf", name))
    files = (_FRAMEWORK, *(f"{_FRAMEWORK}.d/{name}" for name in drop_ins))
    settings = dict(_SETTING.findall("\n".join(root.text(path) or "" for path in files)))
    if not settings.get("mok_signing_key") and first_match(r'^ID="?(ubuntu)', root.text("/etc/os-release")):
        return "/var/lib/shim-signed/mok/MOK.der"
    named = settings.get("mok_certificate") or "/var/lib/dkms/mok.pub"
    return re.sub(r"\$(kernelver\b|\{kernelver\})", os.uname().release, named)
