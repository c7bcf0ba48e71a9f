"""A whole hostfile: its limits, repeated and excluded hosts, and the nodes' names."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from .._config import hostlist as _hostlist
from . import entries, lexer, names
from .entries import Entry, Variables
from .errors import HostfileError, at_line, quoted

MAX_BYTES = 16 * 2**20
MAX_LINES = 1_000_000
MAX_HOSTS = 100_000
MAX_MENTIONS = 1_000_000


class Hostfile(NamedTuple):
    hosts: dict[str, Variables]
    warnings: list[tuple[int, str]]


@dataclass
class _Node:
    name: str
    line: int
    variables: Variables = field(default_factory=dict)
    colon_slots: int = 0
    processes: int = 0


# By the host's identity and its SSH port.
_Nodes = dict[tuple[str, int], _Node]


def parse(text: str, colon: str = "auto") -> Hostfile:
    """The hosts in the file's order. colon says what N is in host:N: auto, port or slots. Raises HostfileError."""
    listed = _read_within_limits(text, colon)
    nodes: _Nodes = {}
    for entry in listed:
        if not entry.excluded:
            with at_line(entry.line):
                _add(nodes, entry)
    _refuse_hosts_read_as_users(listed, nodes)
    _count_slots(list(nodes.values()))
    # Names come before exclusions, so that excluding a node never renames another.
    _name_by_port(nodes)
    warnings = _exclude(nodes, [entry for entry in listed if entry.excluded])
    if not nodes:
        raise HostfileError("every host is excluded" if listed else "it lists no hosts")
    return Hostfile({node.name: node.variables for node in nodes.values()}, warnings)


def _read_within_limits(text: str, colon: str) -> list[Entry]:
    if text.count("\n") > MAX_LINES:
        raise HostfileError(f"it is longer than the limit of {MAX_LINES:,} lines")
    listed = []
    sizes: dict[tuple[str, int], int] = {}
    hosts = mentions = 0
    for line in lexer.lines(text):
        with at_line(line.number):
            for entry in entries.read(line, colon):
                key = (entry.pattern, _port(entry))
                if key not in sizes:
                    sizes[key] = _size(entry.pattern)
                    hosts += sizes[key]
                mentions += sizes[key]
                if hosts > MAX_HOSTS:
                    raise ValueError(f"this makes {hosts:,} hosts; the limit is {MAX_HOSTS:,}")
                if mentions > MAX_MENTIONS:
                    raise ValueError(f"with repeats this makes {mentions:,} names; the limit is {MAX_MENTIONS:,}")
                listed.append(entry)
    return listed


def _size(pattern: str) -> int:
    try:
        return _hostlist.count(pattern)
    except ValueError as error:
        raise ValueError(f"{quoted(pattern)} is not a host range: {error}") from None


def _port(entry: Entry) -> int:
    return int(entry.variables.get("ansible_port", 22))


def _add(nodes: _Nodes, entry: Entry) -> None:
    for name in map(names.host, _hostlist.expand(entry.pattern)):
        key = (names.identity(name), _port(entry))
        if key in nodes and "slots" in entry.variables:
            raise ValueError(f"{name} is already on line {nodes[key].line}; give its slots once, on its first line")
        node = nodes.setdefault(key, _Node(name, entry.line))
        for variable, value in entry.variables.items():
            entries.assign(node.variables, variable, value)
        node.colon_slots += entry.colon_slots
        node.processes += entry.is_process and "slots" not in entry.variables


def _refuse_hosts_read_as_users(listed: list[Entry], nodes: _Nodes) -> None:
    """pssh's "host user" has the shape of "gpu01 gpu02", and of a line of /etc/hosts."""
    words = {entry.user_word: entry.line for entry in reversed(listed) if re.search("[0-9]", entry.user_word)}
    if not words:
        return
    families = Counter(_family(name) for name in {*words, *(node.name for node in nodes.values())})
    for word, line in sorted(words.items(), key=lambda item: item[1]):
        if families[_family(word)] > 1:
            raise HostfileError(
                f"{quoted(word)} could be a host or a user; write one host a line, and a user as user@host", line
            )


def _family(name: str) -> str:
    return re.sub("[0-9]+", "0", name.lower())


def _count_slots(nodes: list[_Node]) -> None:
    # A name that stands once means one slot only in a file that counts by repeating names.
    by_repeats = any(node.processes > 1 for node in nodes)
    for node in nodes:
        if "slots" in node.variables or node.colon_slots or (by_repeats and node.processes):
            node.variables["slots"] = int(node.variables.get("slots", 0)) + node.colon_slots + node.processes


def _name_by_port(nodes: _Nodes) -> None:
    ports = Counter(host for host, port in nodes)
    for (host, port), node in nodes.items():
        if ports[host] > 1 and "ansible_port" in node.variables:
            node.variables.setdefault("ansible_host", node.name)
            node.name = f"{re.sub('[:%]', '_', host)}-{port}"
            if node.name.lower() in ports:
                raise HostfileError(f"this node would be named {node.name}, as another host already is", node.line)


def _exclude(nodes: _Nodes, exclusions: list[Entry]) -> list[tuple[int, str]]:
    ports = defaultdict(set)
    for host, port in nodes:
        ports[host].add(port)
    warnings = []
    for entry in exclusions:
        with at_line(entry.line):
            hosts = [names.identity(names.host(name)) for name in _hostlist.expand(entry.pattern)]
        one_port = {_port(entry)} if "ansible_port" in entry.variables else None
        found = [(host, port) for host in hosts for port in ports[host] & (one_port or ports[host])]
        if not found:
            warnings.append((entry.line, f"{quoted(entry.pattern)} is excluded, but the file does not list it"))
        for key in found:
            nodes.pop(key, None)
    return warnings
