import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.secrets import mask, pack_secrets
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch import download as _download
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch.sources import fetch_file
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context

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


def test_a_download_goes_through_the_proxy(server, tmp_path, monkeypatch):
    url, replies, requests = server
    replies.append(BODY)
    for name, value in Context({"proxy": url}).proxy_environment().items():
        monkeypatch.setenv(name, value)
    _download.download(Context({}), "http://127.0.0.2:9/a", SHA256, tmp_path / "a")
    assert requests == [("http://127.0.0.2:9/a", None)]
