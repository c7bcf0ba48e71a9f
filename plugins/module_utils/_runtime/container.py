"""Call one of our own functions inside a running container, under Docker or Podman.

The code travels over the engine's `exec`, so the container needs only a python3. It cannot see the host's jobs, so it
asks us whether the node is busy.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Callable, Iterator, Mapping, TypeVar

from .._base.problem import Problem
from .._base.process import SYSTEM_PATH, run
from .._facts.busy import read_busy

if TYPE_CHECKING:
    # A container starts at context.py, and Ansible ships only what is imported somewhere.
    from . import context as _context  # noqa: F401  # pylint: disable=unused-import
    from .records import Call, ContextOptions

_MARK = b"\0gpufabric "  # start-up files may print too
_BOOT = """
import json, sys, tempfile
sys.version_info >= (3, 8) or sys.exit("its python3 is older than 3.8")
request = json.loads(sys.stdin.buffer.readline())
with tempfile.NamedTemporaryFile(suffix=".zip") as code:
    code.write(sys.stdin.buffer.read(request["size"]))
    code.flush()
    sys.path.insert(0, code.name)
    __import__(request["server"], fromlist=["serve"]).serve(request)
"""
LONGEST_COPY = 3600
_Value = TypeVar("_Value")


class Container:
    def __init__(self, name: str, engine: str = "auto") -> None:
        self.name = name
        self.engine, self.id = _find(name, engine)

    def call(
        self,
        function: Callable[..., _Value],
        arguments: Mapping[str, object],
        context: ContextOptions | None = None,
        check_mode: bool = False,
    ) -> _Value:
        """With context, the function gets a Context made of it as its first argument."""
        code = Path(getattr(sys.modules[__name__].__loader__, "archive", "")).read_bytes()
        request: Call = {
            "size": len(code),
            "server": f"{__package__}.context",
            "function": [function.__module__, function.__name__],
            "arguments": dict(arguments),
            "context": context,
            "check_mode": check_mode,
        }
        argv = [self.engine, "exec", "--interactive", "--user=0", "--workdir=/", self.id, "python3", "-I", "-c", _BOOT]
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0
            ) as child:
                reply = _converse(child, json.dumps(request).encode() + b"\n" + code)
            errors.seek(max(0, errors.tell() - 1000))
            cause = errors.read().decode(errors="replace").strip()
        if reply is None:
            remedy = "Check that it is still running, and has python3 on its PATH."
            raise Problem("container_failed", f"gpufabric could not run in the container {self.name}", cause, remedy)
        if "finding" in reply:
            raise Problem(*(str(reply["finding"][key]) for key in ("id", "summary", "evidence", "remedy")))
        return reply["value"]

    @contextlib.contextmanager
    def holding(self, file: Path) -> Iterator[str]:
        """A copy of a file, in the container for a while."""
        folder = self.call(tempfile.mkdtemp, {"prefix": "gpufabric-"})
        try:
            with file.open("rb") as stream:
                self._pipe(["tee", "--", f"{folder}/{file.name}"], stream, subprocess.DEVNULL)
            yield f"{folder}/{file.name}"
        finally:
            self.call(shutil.rmtree, {"path": folder})

    def copy_out(self, path: str, file: Path) -> None:
        # Not the engine's cp, which would bring a link out as a link.
        with file.open("wb") as stream:
            self._pipe(["cat", "--", path], subprocess.DEVNULL, stream)

    def _pipe(self, argv: list[str], source: IO[bytes] | int, target: IO[bytes] | int) -> None:
        command = [self.engine, "exec", "--interactive", "--user=0", self.id, *argv]
        done = subprocess.run(
            command, stdin=source, stdout=target, stderr=subprocess.PIPE, timeout=LONGEST_COPY, check=False
        )
        if done.returncode:
            summary, cause = (
                f"a file did not pass to or from the container {self.name}",
                done.stderr.decode(errors="replace"),
            )
            raise Problem("container_failed", summary, cause[-500:], f"Free some space in {self.name}, and run again.")


def tell_host(message: Mapping[str, object]) -> None:
    sys.stdout.buffer.write(b"\n" + _MARK + json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def _converse(child: Any, request: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(BrokenPipeError), open(child.stdin.fileno(), "wb", closefd=False) as requests:
        requests.write(request)
        requests.flush()
        with open(child.stdout.fileno(), "rb", closefd=False) as answers:
            for message in (json.loads(line[len(_MARK) :]) for line in answers if line.startswith(_MARK)):
                if message != {"ask": "busy"}:
                    return message
                requests.write(json.dumps(read_busy()).encode() + b"\n")
                requests.flush()
    return None


def _find(name: str, wanted: str) -> tuple[str, str]:
    search_path = f"{SYSTEM_PATH}:{os.environ.get('PATH', '')}"
    engines = [shutil.which(engine, path=search_path) for engine in ("docker", "podman") if wanted in ("auto", engine)]
    stopped, stopped_in, answers = "", "", []
    for engine in filter(None, engines):
        outcome = run([engine, "container", "inspect", "--format={{.Id}} {{.State.Status}}", "--", name], timeout=120)
        identity, _space, status = outcome.stdout.strip().partition(" ")
        if outcome.rc == 0 and status == "running":
            return engine, identity
        if outcome.rc == 0:
            stopped, stopped_in = status, os.path.basename(engine)
        answers.append(f"{os.path.basename(engine)}: {outcome.last_line}")
    if stopped:
        remedy = f"Start it with `{stopped_in} start {name}`, and run again."
        raise Problem("container_stopped", f"the container {name} is not running", f"it is {stopped}", remedy)
    remedy = "Start it, or correct gpufabric_container. A rootless container is seen only with ansible_become=false."
    evidence = "\n".join(answers) or "no container engine is installed"
    raise Problem("container_missing", f"there is no container {name}", evidence, remedy)
