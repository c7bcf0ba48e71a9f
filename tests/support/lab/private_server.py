"""The lab's files and index again, for those who have a password; and a proxy that wants one."""

import base64
import http.server
from functools import partial
from urllib.parse import urlsplit

from support.lab.gateway import serving
from support.lab.sandbox import SERVER


class _Handler(http.server.SimpleHTTPRequestHandler):
    def __init__(self, passwords, on_request, *arguments, **options):
        self._passwords, self._on_request = passwords, on_request
        super().__init__(*arguments, **options)

    def send_head(self):
        proxied = self.path.startswith("http:")
        sent = {name: _password(self.headers[name]) for name in ("Authorization", "Proxy-Authorization")}
        if proxied and sent["Proxy-Authorization"] not in self._passwords:
            return self._ask(407, "Proxy-Authenticate")
        address = urlsplit(self.path)
        # The usual server, reached through the proxy, is open to all.
        if address.netloc != SERVER and not {sent["Authorization"], address.query} & self._passwords:
            return self._ask(401, "WWW-Authenticate")
        self._on_request({*sent.values(), address.query} & self._passwords)
        self.path = address.path
        return super().send_head()

    def _ask(self, status, header):
        self.send_response(status)
        self.send_header(header, 'Basic realm="lab"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


def _password(header):
    user, _colon, password = base64.b64decode((header or "").removeprefix("Basic ")).decode().partition(":")
    return password or user


def private_server(lab, passwords, on_request):
    """A context that gives HOST:PORT. on_request gets the passwords of a request, while the client waits."""
    return serving(lab, partial(_Handler, set(passwords), on_request, directory=lab.folder / "www"))
