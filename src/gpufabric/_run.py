"""One run of a playbook through ansible-runner.

The runner writes its command and environment to disk. So it is given only the launcher's name, and the launcher gets
the real arguments, settings and environment through a pipe.
"""

from __future__ import annotations

import contextlib
import json
import locale
import os
import queue
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypedDict

from ansible_runner import Runner, RunnerConfig

from ._errors import Cancelled, StartError, TimedOut
from ._events import Event, Outcome
from ._inputs import Inventory, Settings, as_text, extra_vars, named_report_folder, split_inventory
from ._stack import COLLECTION, PROJECT_DIR
from ._stack.plugins.plugin_utils._config.settings import is_blank, nearest
from ._stack.plugins.plugin_utils._report.files import report_folder, retire_report

LAUNCHER = Path(__file__).with_name("_launcher")
_TO_START_PYTHON = ("PYTHON", "LANG", "LC_", "LD_LIBRARY_PATH", "HOME")
# Not the runner's other additions: they turn host key checking off, and keep facts on disk.
_FROM_THE_RUNNER = ("AWX_ISOLATED_DATA_DIR", "ANSIBLE_CALLBACK_PLUGINS", "ANSIBLE_STDOUT_CALLBACK")
STOPPED = "Its processes here have ended; a step that a node had begun may still finish there. Run again to continue."


class Options(TypedDict, total=False):
    """The keyword arguments of every call. See docs/reference/python.md."""

    limit: str | None
    user: str | None
    password: str | None
    become_password: str | None
    check: bool
    extra_vars: Sequence[str]
    ansible_args: Sequence[str]
    timeout: float | None
    cancel: threading.Event | None
    on_event: Callable[[Event], object] | None


def run(
    playbook: str, inventory: Inventory, settings: Settings | None, options: Options, keep_report: bool = False
) -> Outcome:
    """With keep_report, gpufabric_report_dir has the playbook's own default rather than a private folder."""
    for name in options:
        if name not in Options.__annotations__:
            raise TypeError(f"there is no option {name}: {nearest(name, Options.__annotations__)}")

    def retire() -> None:
        """For a refusal that comes before the playbook's guard, which does the same."""
        named = named_report_folder(options.get("extra_vars", ()), settings)
        if playbook not in ("bundle", "snapshot") and (named or keep_report):
            retire_report(report_folder(named))

    try:
        outcome = _launch(playbook, inventory, settings, options, keep_report)
    except StartError:
        retire()
        raise
    if not outcome.ran_a_task:
        retire()
    return outcome


def _launch(
    playbook: str, inventory: Inventory, settings: Settings | None, options: Options, keep_report: bool
) -> Outcome:
    sources, groups = split_inventory(inventory)
    arguments = _arguments(sources, settings, options)
    with _private_folder(playbook) as folder:
        defaults = {
            "gpufabric_report_dir": None if keep_report else folder / "report",
            "ansible_password": options.get("password"),
            "ansible_become_password": options.get("become_password"),
        }
        config = _runner_config(folder)
        job = {
            "arguments": [str(folder / "play.yml"), *arguments],
            "inventories": [as_text({"all": {"vars": {k: v for k, v in defaults.items() if v}}}), as_text(groups)],
            "configured_inventory": inventory is None,
            "shipped_config": str(PROJECT_DIR / "ansible.cfg"),
            "environment": {**os.environ, **_locale(), **{name: config.env[name] for name in _FROM_THE_RUNNER}},
        }
        config.env = {name: value for name, value in os.environ.items() if name.startswith(_TO_START_PYTHON)}
        config.env.update(_locale())
        return _follow(config, folder, job, options)


def _arguments(sources: list[str], settings: Settings | None, options: Options) -> list[str]:
    if (limit := options.get("limit")) is not None and is_blank(limit):
        raise StartError("the limit is empty; Ansible would take that for every node")
    return [
        *(f"--inventory={source}" for source in sources),
        *(f"--extra-vars={text}" for text in extra_vars(options.get("extra_vars", ()), settings)),
        *(f"--{name}={value}" for name in ("limit", "user") if (value := options.get(name))),
        *(["--check"] if options.get("check") else []),
        *options.get("ansible_args", ()),
    ]


@contextlib.contextmanager
def _private_folder(playbook: str) -> Iterator[Path]:
    """Plugins beside a playbook come first, whatever other copy is installed, and the user's search paths stay."""
    with tempfile.TemporaryDirectory(prefix="gpufabric-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        (folder / "collections").symlink_to(PROJECT_DIR / "collections")
        (folder / "inventory_plugins").symlink_to(LAUNCHER / "inventory_plugins")
        (folder / "play.yml").write_text(f"- import_playbook: {COLLECTION}/playbooks/{playbook}.yml\n")
        os.mkfifo(folder / "job", 0o600)
        yield folder


def _runner_config(folder: Path) -> RunnerConfig:
    config = RunnerConfig(str(folder), playbook="play.yml", quiet=True)
    config.prepare()
    config.command = [sys.executable, str(LAUNCHER / "launch.py"), str(folder), str(os.getpid())]
    config.cwd, config.suppress_output_file = os.getcwd(), True
    return config


def _locale() -> dict[str, str]:
    """Ansible refuses to start in any other encoding."""
    return {} if locale.nl_langinfo(locale.CODESET) == "UTF-8" else {"LC_ALL": "C.UTF-8"}


def _follow(config: RunnerConfig, folder: Path, job: dict[str, Any], options: Options) -> Outcome:
    """The caller's thread only waits and calls on_event, so that any exception in it can stop the run in order."""
    dry_run = not {"--check", "-C"}.isdisjoint(job["arguments"])
    outcome, timeout, cancel = Outcome(folder, dry_run), options.get("timeout"), options.get("cancel")
    deadline = None if timeout is None else time.monotonic() + timeout
    events: queue.SimpleQueue[Event] = queue.SimpleQueue()

    def note(raw: dict[str, Any]) -> bool:
        if event := outcome.note(raw):
            events.put(event)
        return False  # keeps the event off the disk

    with ThreadPoolExecutor(2) as threads:
        sending = threads.submit((folder / "job").write_text, json.dumps(job))
        running = threads.submit(Runner(config, event_handler=note).run)
        try:
            while not (running.done() and events.empty()):
                if not running.done() and cancel and cancel.is_set():
                    raise Cancelled(f"the run was cancelled. {STOPPED}")
                if not running.done() and deadline is not None and time.monotonic() > deadline:
                    raise TimedOut(f"the run was stopped at its timeout of {timeout:g} s. {STOPPED}")
                try:
                    event = events.get(timeout=0.05)
                except queue.Empty:
                    continue
                if on_event := options.get("on_event"):
                    on_event(event)
        finally:
            (folder / "stop").touch()
            running.exception()
            while not sending.done():  # a launcher that never started has left the pipe's writer waiting
                os.close(os.open(folder / "job", os.O_RDONLY | os.O_NONBLOCK))
                time.sleep(0.01)
    outcome.exit_code = running.result()[1]
    return outcome
