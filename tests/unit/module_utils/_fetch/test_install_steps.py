import hashlib
import io
import json
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import release as _release
from ansible_collections.gpufabric.stack.plugins.module_utils._base.files import why_untrusted
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.secrets import mask, pack_secrets, scrub
from ansible_collections.gpufabric.stack.plugins.module_utils._base.unpack import unpack
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch import download as _download
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch.sources import fetch_file
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages import apt as _apt
from ansible_collections.gpufabric.stack.plugins.module_utils._receipts.receipts import read_receipts, write_receipt
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from hypothesis import given
from hypothesis import strategies as st

BODY = b"payload" * 100
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(monkeypatch):
    """Answers each request with the next of its replies: stall, cut, a status, or bytes."""
    replies, requests, ended = [], [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            reply = replies.pop(0)
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Content-Length", str(len(reply if isinstance(reply, bytes) else BODY)))
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else BODY[:10])
            if reply == "stall":
                ended.wait(10)

    monkeypatch.setattr(_download.time, "sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{httpd.server_port}", replies, requests
        ended.set()
        httpd.shutdown()


def test_a_stalled_or_cut_transfer_is_retried(server, tmp_path):
    url, replies, _requests = server
    replies += ["stall", "cut", BODY]
    _download.download(Context({"stall_timeout": 0.3}), f"{url}/a", SHA256, tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == BODY


@pytest.mark.parametrize(
    ("script", "finding"),
    [(["cut"] * 3, "download_failed"), ([404], "download_failed"), ([b"other"], "checksum_mismatch")],
)
def test_a_bad_download_leaves_no_file(server, tmp_path, script, finding):
    url, replies, requests = server
    replies += script
    with pytest.raises(Problem) as raised:
        _download.download(Context({}), f"{url}/a", SHA256, tmp_path / "a")
    assert (raised.value.finding.id, len(requests), os.listdir(tmp_path)) == (finding, len(script), [])


def test_a_mirror_with_a_token_serves_the_manifest_and_the_archive(server, tmp_path):
    url, replies, requests = server
    mirror = url.replace("//", "//me:pw@") + "/mirror/"
    context = Context({"mirrors": {f"{url}/": mask(mirror)}, "secrets": pack_secrets({mask(mirror): mirror})})
    replies += [json.dumps({"lib": {"sbsa": {"relative_path": "x/a.txz", "sha256": SHA256}}}).encode(), BODY]
    fetch_file(context, {"type": "url", "url": f"{url}/a.txz", "manifest": f"{url}/m.json"}, tmp_path)
    assert requests == [("/mirror/m.json", "Basic bWU6cHc="), ("/mirror/a.txz", "Basic bWU6cHc=")]


@given(st.from_regex(r"[A-Z0-9_~@+-]{8,30}", fullmatch=True))
def test_no_token_survives_masking(token):
    for address in (f"https://me:{token}@host/a", f"git+https://{token}@host/a@v1", f"https://host/a?sig={token}"):
        assert token not in mask(f"cannot fetch '{address}': 403")
    assert token not in scrub(f"bad credentials {token}", [f"https://me:{token}@host/a"])


@pytest.mark.parametrize(("name", "target"), [("../out", ""), ("/tmp/out", ""), ("link", "../.."), ("link", "/etc")])
def test_nothing_is_unpacked_outside(tmp_path, name, target):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE if target else tarfile.REGTYPE, target
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(member, io.BytesIO())
    with pytest.raises(Problem, match="cannot be unpacked"):
        unpack(tmp_path / "a.tar", tmp_path / "tree")


def test_an_apt_plan_that_touches_a_driver_or_removes_anything_is_forbidden():
    simulation = (
        "Remv ucx [1.18]\nInst libibverbs1 [44.0-1] (44.0-2 x [amd64])\nInst nvidia-dkms-580 (580.1 x [amd64])\n"
        "Inst libnvidia-ml1:amd64 [535.1] (535.2 x [amd64])\nConf nvidia-dkms-580 (580.1 x [amd64])\n"
    )
    assert _apt.forbidden(_apt.parse_simulation(simulation)) == [
        "install or change libnvidia-ml1",
        "install or change nvidia-dkms-580",
        "remove ucx",
    ]


def test_open_mpis_nvidia_dependency_may_be_added_but_not_changed():
    assert _apt.forbidden(_apt.parse_simulation("Inst libxnvctrl0 (525.1 x [amd64])\n")) == []
    assert _apt.forbidden(_apt.parse_simulation("Inst libxnvctrl0 [580.1] (590.1 x [amd64])\n")) != []


def test_a_vendors_build_of_a_package_is_never_replaced():
    simulation = "Inst libibverbs1 [2507mlnx58-1.2507097] (44.0-2 x [amd64])\n"
    assert _apt.forbidden(_apt.parse_simulation(simulation)) == ["install or change libibverbs1"]


def test_a_download_goes_through_the_proxy(server, tmp_path, monkeypatch):
    url, replies, requests = server
    replies.append(BODY)
    for name, value in Context({"proxy": url}).proxy_environment().items():
        monkeypatch.setenv(name, value)
    _download.download(Context({}), "http://127.0.0.2:9/a", SHA256, tmp_path / "a")
    assert requests == [("http://127.0.0.2:9/a", None)]


def test_a_receipt_notices_a_changed_file_but_not_a_touched_one(tmp_path):
    release = tmp_path / "v1"
    with _release.staging(tmp_path) as stage:
        (stage / "lib").write_text("good")
        _release.publish(stage, release)
    write_receipt(Context({"prefix": str(tmp_path)}), "thing", "digest", "1", {"releases": [str(release)]}, {})
    os.utime(release / "lib", (1, 1))
    assert read_receipts(str(tmp_path)) == {
        "thing": {"digest": "digest", "version": "1", "commits": {}, "broken": None}
    }
    (release / "lib").write_text("evil")
    assert read_receipts(str(tmp_path))["thing"]["broken"] == f"{release}/lib was changed"
    (tmp_path / "receipts/thing.json").write_text('{"format": 1, "dig')
    assert read_receipts(str(tmp_path))["thing"]["broken"].endswith("thing.json is damaged")


def test_a_prefix_that_others_can_write_is_untrusted(tmp_path):
    assert why_untrusted(str(tmp_path / "a/prefix")) is None
    (tmp_path / "a").mkdir()
    (tmp_path / "a").chmod(0o777)
    assert why_untrusted(str(tmp_path / "a/prefix")) == f"{tmp_path}/a is writable by other users"
