"""Call GPU libraries in a forked child with a deadline: a sick GPU hangs or crashes its caller."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import gc
import json
import os
import resource
import signal
import socket
import time
from typing import Any, Callable

PR_SET_PDEATHSIG = 1
EXIT_TIMEOUT = 2.0


class IsolationError(Exception):
    """The child gave no answer. kind is hung, crashed, or failed (it raised an exception)."""

    def __init__(self, reason: str, kind: str = "failed") -> None:
        super().__init__(reason)
        self.reason = reason
        self.kind = kind


class Child:
    """A copy of target in a forked process. Its methods take and return JSON values."""

    def __init__(self, target: object) -> None:
        self._socket, theirs = socket.socketpair()
        self._received = b""
        with theirs:
            try:
                self._pid = os.fork()
            except OSError as error:
                self._socket.close()
                raise IsolationError(f"could not start a process: {error.strerror}") from error
            if self._pid == 0:
                try:
                    _detach(keep=theirs.fileno())
                    _serve(target, theirs)
                finally:
                    os._exit(0)

    def call(self, method: str, *arguments: object, timeout: float) -> Any:
        self.begin(method, *arguments)
        return self.result(timeout)

    def begin(self, method: str, *arguments: object) -> None:
        """Start a call without waiting. Results come back in the order of the calls."""
        with contextlib.suppress(OSError):  # result() tells how the child died
            self._socket.sendall(json.dumps([method, arguments]).encode() + b"\n", socket.MSG_NOSIGNAL)

    def result(self, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._received:
            try:
                self._socket.settimeout(max(deadline - time.monotonic(), 0.001))
                chunk = self._socket.recv(65536)
            except socket.timeout:
                self.close()
                raise IsolationError(f"no answer in {round(timeout, 1):g} s", "hung") from None
            except OSError:
                chunk = b""
            if not chunk:
                raise IsolationError(self.close(), "crashed")
            self._received += chunk
        line, self._received = self._received.split(b"\n", 1)
        reply = json.loads(line)
        if "error" in reply:
            raise IsolationError(reply["error"])
        return reply["value"]

    def kill(self) -> None:
        if self._pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def close(self) -> str:
        """End the child and say how it ended. The wait is bounded: a process stuck in a driver does not die."""
        self.kill()
        self._socket.close()
        pid, self._pid = self._pid, 0
        deadline = time.monotonic() + EXIT_TIMEOUT
        with contextlib.suppress(ChildProcessError):
            while pid and time.monotonic() < deadline:
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended and os.WIFSIGNALED(status):
                    return f"the process died of signal {os.WTERMSIG(status)} ({signal.strsignal(os.WTERMSIG(status))})"
                if ended:
                    return f"the process exited with status {os.WEXITSTATUS(status)}"
                time.sleep(0.001)
        return "the process stopped answering"


def isolated(function: Callable[[], Any], *, timeout: float) -> Any:
    """What function returns in a child process, as a JSON value. Raises IsolationError."""
    with contextlib.closing(Child(function)) as child:
        return child.call("__call__", timeout=timeout)


def _detach(keep: int) -> None:
    """Die with the parent, leave no core file, and hold none of its files: a stuck child would keep SSH open."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    gc.freeze()  # the parent's garbage must not close descriptors that are reused here
    null = os.open(os.devnull, os.O_RDWR)
    for standard in {0, 1, 2} - {keep}:
        os.dup2(null, standard)
    with contextlib.suppress(OSError):
        for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, keep}:
            with contextlib.suppress(OSError):
                os.close(descriptor)


def _serve(target: object, connection: socket.socket) -> None:
    for line in connection.makefile("rb"):
        method, arguments = json.loads(line)
        try:
            reply = json.dumps({"value": getattr(target, method)(*arguments)})
        except Exception as error:
            reply = json.dumps({"error": str(error) or type(error).__name__})
        connection.sendall(reply.encode() + b"\n")
