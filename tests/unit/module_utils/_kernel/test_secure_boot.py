import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import Completed
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import secure_boot

DEBIAN_KEY, UBUNTU_KEY = "/var/lib/dkms/mok.pub", "/var/lib/shim-signed/mok/MOK.der"
FRAMEWORK = "/etc/dkms/framework.conf"
UBUNTU = {"/etc/os-release": "ID=ubuntu\n"}


def write(root, files):
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def under_secure_boot(root, monkeypatch, files, stdout="{} is not enrolled", stderr=""):
    write(root, {secure_boot._SECURE_BOOT: "\x06\0\0\0\x01", DEBIAN_KEY: "", UBUNTU_KEY: "", **files})
    monkeypatch.setattr(secure_boot, "run", lambda argv: Completed(0, stdout.format(argv[-1]), stderr))
    return secure_boot.unenrolled_key(Sysroot(str(root)))


@pytest.mark.parametrize(
    ("files", "certificate"),
    [
        ({FRAMEWORK: "# mok_certificate=/no\n"}, DEBIAN_KEY),
        (UBUNTU, UBUNTU_KEY),
        ({**UBUNTU, FRAMEWORK: "mok_certificate=/no\n"}, UBUNTU_KEY),
        ({**UBUNTU, f"{FRAMEWORK}.d/site.conf": "mok_signing_key=/k\nmok_certificate='/site.der'\n"}, "/site.der"),
        (
            {
                FRAMEWORK: "mok_certificate=/no\n",
                f"{FRAMEWORK}.d/10.conf": "mok_certificate=/no\n",
                f"{FRAMEWORK}.d/9.conf": 'mok_certificate=/no\nmok_certificate="/keys/${kernelver}.der"\n',
                f"{FRAMEWORK}.d/99.conf.bak": "mok_certificate=/no\n",
            },
            f"/keys/{os.uname().release}.der",
        ),
    ],
)
def test_the_certificate_is_the_one_that_dkms_signs_with(tmp_path, monkeypatch, files, certificate):
    reason = under_secure_boot(tmp_path, monkeypatch, {**files, certificate: ""})
    assert reason == f"Secure Boot is on, and {certificate} is not enrolled"


@pytest.mark.parametrize(
    ("stdout", "stderr", "reason"),
    [
        ("{} is already enrolled", "", None),
        ("{} is already in db", "", None),
        ("", "mok.pub is already in the built-in trusted keyring", None),
        ("{} is already in the enrollment request", "", "has yet to be confirmed"),
        ("{} is blocked in dbx", "", "is blocked in dbx"),
    ],
)
def test_only_a_finished_enrolment_counts(tmp_path, monkeypatch, stdout, stderr, reason):
    found = under_secure_boot(tmp_path, monkeypatch, {}, stdout, stderr)
    assert found is None if reason is None else reason in found
