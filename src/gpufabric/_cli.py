"""The command gpufabric. See docs/reference/command.md."""

from __future__ import annotations

import argparse
import contextlib
import getpass
import io
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import yaml

from . import _explain
from ._errors import Cancelled, Error, RunError, TimedOut
from ._inputs import Inventory
from ._node_view import describe_node, node_view
from ._progress import progress_for
from ._report import FORMATS, Report, checked
from ._run import Options, run
from ._stack import COLLECTION, PROJECT_DIR
from ._stack.plugins.plugin_utils._config.settings import nearest
from ._stack.plugins.plugin_utils._config.text import printable
from ._stack.plugins.plugin_utils._report.compare import compare
from ._stack.plugins.plugin_utils._report.summary import summarize_changes


class Command(NamedTuple):
    playbook: str
    help: str
    check: bool = False
    reports: bool = True  # otherwise the playbook's messages are the result


COMMANDS = {
    "plan": Command("site", "show what would be built and changed, and why", check=True),
    "apply": Command("site", "take the nodes to a working stack, and prove it"),
    "verify": Command("verify", "probe and diagnose the nodes, and change nothing"),
    "accept": Command("verify", "make the hardware that the nodes in --limit have now their normal"),
    "prove": Command("prove", "run real collectives, and name the node that is at fault"),
    "fabric": Command("fabric", "send RDMA traffic between the nodes"),
    "rollback": Command("rollback", "return the named components to their previous version"),
    "uninstall": Command("uninstall", "remove what gpufabric has added"),
    "reboot": Command("reboot", "reboot the nodes that need it, a few at a time"),
    "snapshot": Command("snapshot", "save the files that each node's facts come from", reports=False),
    "bundle": Command("bundle", "gather what the nodes need, for use without the internet", reports=False),
}
PASSED_ON = {
    "--forks": "how many nodes to work on at once",
    "--private-key": "the SSH key's file",
    "--become-password-file": "a file with the sudo password",
    "--vault-password-file": "a file with the vault's password",
}
EXIT_CODES = ((Cancelled, 130), (TimedOut, 124), (RunError, 3), (Error, 2))
EPILOG = "exit codes: 0 ok, 1 the report is not ok, 2 could not start, 3 broke off, 124 timed out, 130 cancelled"


def main(argv: Sequence[str] | None = None) -> int:
    words, parser = list(sys.argv[1:] if argv is None else argv), _parser()
    if words and not words[0].startswith("-") and words[0] not in (known := [*COMMANDS, "report", "explain"]):
        parser.error(f"there is no command {words[0]}: {nearest(words[0], known)}")
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        code, text = {"report": _report, "explain": _explained}.get(arguments.command, _play)(arguments)
    except Error as error:
        print("gpufabric:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        code = next(code for kind, code in EXIT_CODES if isinstance(error, kind))
        text = _json({"ok": False, "error": type(error).__name__, "message": str(error)}) if arguments.json else ""
    except KeyboardInterrupt:
        return 130
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:  # the reader has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gpufabric", description="Set up and prove a GPU fleet's stack.", epilog=EPILOG)
    version = yaml.safe_load((PROJECT_DIR / COLLECTION / "galaxy.yml").read_bytes())["version"]
    parser.add_argument("--version", action="version", version=f"gpufabric {version}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        add = commands.add_parser(name, help=command.help, description=command.help, epilog=EPILOG).add_argument
        add("-i", "--inventory", action="append", help="a hostfile, any Ansible inventory, or 'host1,host2'")
        add("-l", "--limit", metavar="PATTERN", help="only these nodes")
        add("-e", "--extra-vars", action="append", default=[], metavar="SETTINGS", help="key=value, JSON, YAML, @file")
        add("--env", metavar="NAMES", help="only these of gpufabric_environments")
        add("-u", "--user", help="log in as this user")
        add("-k", "--ask-pass", action="store_true", help="ask for the SSH password")
        add("-K", "--ask-become-pass", action="store_true", help="ask for the sudo password")
        add("-C", "--check", action="store_true", default=command.check, help="change nothing")
        add("-D", "--diff", action="store_true", help="show the changes to files")
        for flag, text in PASSED_ON.items():
            add(*(["-f"] if flag == "--forks" else []), flag, dest=flag, metavar="VALUE", help=text)
        add("--time-limit", type=float, metavar="SECONDS", help="stop the whole run after this time")
        add("--json", action="store_true", help="print the result as JSON, and nothing else on standard output")
        add("-q", "--quiet", action="store_true", help="show no progress")
    add = commands.add_parser("report", help="render, query or compare saved reports", epilog=EPILOG).add_argument
    add("path", nargs="?", default="reports", help="a report.json or its folder (default: reports)")
    add("--format", choices=FORMATS, help="render it (default: summary)")
    add("--query", metavar="JMESPATH", help="print a part of it as JSON")
    add("--node", metavar="NAME", help="show that node's latest state, and what has happened to it")
    add("--compare", metavar="EARLIER", help="show what has changed since that report")
    add("--json", action="store_true", help="print JSON")
    about = "find the root cause in a failed job's logs, or look a finding up"
    epilog = "exit codes: 0 no failure was found, 1 a failure was found, 2 a log could not be read"
    add = commands.add_parser("explain", help=about, description=about, epilog=epilog).add_argument
    add("logs", nargs="*", metavar="LOG", help="a file, a folder or - for standard input; or a finding's id")
    add("--report", metavar="PATH", help="a report.json or its folder, to settle between causes")
    add("--json", action="store_true", help="print JSON")
    return parser


def _play(arguments: argparse.Namespace) -> tuple[int, str]:
    command, progress = COMMANDS[arguments.command], progress_for(sys.stderr)
    passed_on = [f"{flag}={value}" for flag in PASSED_ON if (value := getattr(arguments, flag))]
    if arguments.command == "accept":
        if not arguments.limit:
            raise Error("name the nodes whose hardware you accept with -l; -l all names every node")
        arguments.extra_vars = [*arguments.extra_vars, "gpufabric_accept_hardware=true"]
    if arguments.env is not None:
        if not arguments.env.strip(" ,;"):
            raise Error("--env is blank; name an environment, or leave it out for all")
        arguments.extra_vars = [*arguments.extra_vars, json.dumps({"gpufabric_only_environments": arguments.env})]
    options = Options(
        limit=arguments.limit,
        user=arguments.user,
        password=_ask("SSH password") if arguments.ask_pass else None,
        become_password=_ask("sudo password") if arguments.ask_become_pass else None,
        check=arguments.check,
        extra_vars=arguments.extra_vars,
        ansible_args=[*passed_on, *(["--diff"] if arguments.diff else [])],
        timeout=arguments.time_limit,
        on_event=None if arguments.quiet else progress.show,
    )
    with _cancelled_by_signals() as options["cancel"]:
        try:
            outcome = run(command.playbook, _inventory(arguments.inventory), None, options, keep_report=True)
        finally:
            progress.clear()
    if not command.reports:
        lines = outcome.lines()
        return 0, _json({"ok": True, "lines": lines}) if arguments.json else "".join(f"{line}\n" for line in lines)
    report = outcome.report()
    if arguments.json:
        return int(not report.ok), _json(report.data)
    text = report.render()
    return int(not report.ok), f"{text}\nReport: {report.path}\n"


def _inventory(given: list[str] | None) -> Inventory:
    return [Path(path) for path in given] if given and len(given) > 1 else given[0] if given else None


def _ask(what: str) -> str:
    try:
        return getpass.getpass(f"{what}: ")
    except EOFError:
        raise Error(f"no {what} was given") from None


@contextlib.contextmanager
def _cancelled_by_signals() -> Iterator[threading.Event]:
    cancel = threading.Event()
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *received: cancel.set()))
        yield cancel


def _report(arguments: argparse.Namespace) -> tuple[int, str]:
    if sum(map(bool, (arguments.format, arguments.query, arguments.compare, arguments.node))) > 1:
        raise Error("give only one of --format, --query, --compare and --node")
    if arguments.format and arguments.json:
        raise Error("give only one of --format and --json")
    with contextlib.suppress(MemoryError):
        if arguments.node:
            view = node_view(arguments.path, arguments.node)
            return 0, _json(view) if arguments.json else describe_node(view)
        return _show(Report.load(arguments.path), arguments)
    raise Error(f"{arguments.path} does not fit into the memory that this process may use. Allow it more.")


def _show(report: Report, arguments: argparse.Namespace) -> tuple[int, str]:
    if arguments.query:
        return 0, _json(report.query(arguments.query))
    if arguments.compare:
        changes = compare(checked(Report.load(arguments.compare)), checked(report))
        text = "\n".join(summarize_changes(changes)).strip() or "Nothing has changed."
        return 0, _json(changes) if arguments.json else f"{text}\n"
    return 0, _json(report.data) if arguments.json else report.render(arguments.format or "summary")


def _explained(arguments: argparse.Namespace) -> tuple[int, str]:
    logs, ids = arguments.logs or ["-"], _explain.known_ids()
    if not arguments.logs and sys.stdin.isatty():
        raise Error("name the job's logs, or pipe them in; or give a finding's id")
    if set(logs) <= set(ids):
        for name in filter(os.path.exists, logs):
            print(f"gpufabric: {name} is taken as a finding's id; to read the file, write ./{name}", file=sys.stderr)
        found = _explain.entries(logs)
        return 0, _json(found) if arguments.json else _explain.describe_entries(found)
    if len(logs) == 1 and re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+", logs[0]) and not os.path.exists(logs[0]):
        close = "".join(f": did you mean {name}?" for name in get_close_matches(logs[0], ids, n=1))
        raise Error(f"there is no file or finding {logs[0]}{close}")
    found = _explain.explain(logs, arguments.report)
    return _explain.exit_code(found), _json(found) if arguments.json else _explain.describe(found)


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
