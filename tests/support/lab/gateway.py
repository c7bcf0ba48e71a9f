"""A way out of the lab's closed network: a proxy for HTTPS that listens inside, and connects from outside."""

import contextlib
import ctypes
import os
import select
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

from support.lab.sandbox import SERVER

CLONE_NEWNET = 0x40000000


class _Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        method, target, _version = self.rfile.readline().decode().split()
        while self.rfile.readline().strip():
            pass
        if method != "CONNECT":
            self.wfile.write(b"HTTP/1.1 405 Only CONNECT\r\n\r\n")
            return
        host, _colon, port = target.rpartition(":")
        with socket.create_connection((host, int(port)), timeout=60) as outside:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.connection: outside, outside: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


def _server_inside(pid, handler):
    """A socket stays in the namespace where it was made, and only the calling thread enters that."""
    with open(f"/proc/{pid}/ns/net") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return socketserver.ThreadingTCPServer((SERVER, 0), handler)


@contextlib.contextmanager
def serving(lab, handler):
    """Gives the HOST:PORT at which nodes reach the handler."""
    with ThreadPoolExecutor(1) as thread:
        server = thread.submit(_server_inside, lab._sandbox.pid, handler).result()
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{SERVER}:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def gateway(lab):
    """Gives the proxy's address."""
    with serving(lab, _Tunnel) as address:
        yield f"http://{address}"
