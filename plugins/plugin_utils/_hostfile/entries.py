"""What one line means, in whichever dialect it is written. Ranges stay unexpanded. Bad lines raise ValueError."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._config import hostlist as _hostlist
from . import names
from .errors import quoted
from .lexer import Line

Variables = dict[str, str | int]

MAX_COLON_SLOTS = 128
MIN_COLON_PORT = 1024

_SLOTS = ("slots", "cpu", "count")
_ALIASES = {
    **dict.fromkeys(_SLOTS, "slots"),
    **{alias: "max_slots" for word in _SLOTS for alias in (f"max_{word}", f"{word}_max")},
    **dict.fromkeys(("user", "username", "user_name", "ansible_user", "ansible_ssh_user"), "ansible_user"),
    **dict.fromkeys(("port", "ansible_port", "ansible_ssh_port"), "ansible_port"),
}
_BRACKETED_IPV6 = re.compile(r"\[([^\[\]]*)\](?::(.*))?")
_HOST_AND_NUMBER = re.compile(r"((?:\[[^\[\]]*\]|[^:])*)(?::(.*))?")


@dataclass
class Entry:
    line: int
    pattern: str
    variables: Variables
    excluded: bool = False
    colon_slots: int = 0  # from host:N or a rank; these add up over lines, unlike slots=
    is_process: bool = False  # in a node file, each such line stands for one process
    user_word: str = ""  # the second word of pssh's "host user"


def read(line: Line, colon: str) -> Iterator[Entry]:
    if line.words[0].lower() == "rank" and line.pairs and line.pairs[0][0].isdigit():
        yield Entry(line.number, _allocated(line.pairs[0][1]), {}, colon_slots=1)
        return
    variables = _variables(line.pairs)
    user_word = _user_word(line.words)
    if user_word:
        assign(variables, "ansible_user", user_word)
    for_ansible = any(key.lower().startswith("ansible_") for key, value in line.pairs)
    items = _hostlist.split(line.words[0])
    if not items:
        raise ValueError("a comma with no host")
    for item in filter(None, map(str.strip, items)):
        entry = Entry(line.number, "", dict(variables), excluded=item[0] in "^-", user_word=user_word)
        _read_target(entry, item[1:] if entry.excluded else item, colon, for_ansible)
        yield entry


def assign(variables: Variables, key: str, value: str | int) -> None:
    if variables.setdefault(key, value) != value:
        # Other values may be secrets.
        shown = f" ({variables[key]} and {value})" if key in _ALIASES.values() else ""
        raise ValueError(f"{key} is given two values{shown} for one host; keep one")


def _variables(pairs: list[tuple[str, str]]) -> Variables:
    variables: Variables = {}
    for written, text in pairs:
        key = _ALIASES.get(written.lower().replace("-", "_"), written)
        if not (key.isascii() and key.isidentifier()):
            raise ValueError(f"{quoted(key)} is not a variable name: use letters, digits and '_'")
        assign(variables, key, _value(key, text))
    if "max_slots" in variables:
        slots_first = "slots" in variables and list(variables).index("slots") < list(variables).index("max_slots")
        slots, most = int(variables.setdefault("slots", variables["max_slots"])), int(variables["max_slots"])
        if slots_first and most < slots:
            raise ValueError(f"max_slots={most} is below slots={slots}")
        variables["max_slots"] = max(slots, most)
    return variables


def _value(key: str, text: str) -> str | int:
    if key in ("slots", "max_slots"):
        return names.number(key, text, 0, names.MAX_SLOTS)
    if key == "ansible_port":
        return names.number("the port", text, 1, names.MAX_PORT)
    return names.user(text) if key == "ansible_user" else text


def _user_word(words: list[str]) -> str:
    if len(words) == 1:
        return ""
    if words[0].endswith(":") or words[1].startswith(":"):
        raise ValueError("write host:N without spaces")
    word = words[1]
    if len(words) == 2 and word.isdigit():
        raise ValueError(f"{quoted(word)} after the host could be slots or a port; write slots=N or port=N")
    if len(words) > 2 or word.lower() in _ALIASES.keys() - {"user"} or not re.fullmatch(r"[A-Za-z_][\w.\\-]*", word):
        raise ValueError(f"unexpected {quoted(word)}: write one host a line, then key=value pairs such as slots=8")
    return names.user(word)


def _read_target(entry: Entry, target: str, colon: str, for_ansible: bool) -> None:
    """[ssh:][user@]host[:N]"""
    user, at, address = re.sub(r"^ssh:(?![0-9]+$)", "", target).rpartition("@")
    if at:
        assign(entry.variables, "ansible_user", names.user(user))
    entry.pattern, digits = _split_address(_allocated(address))
    entry.is_process = digits is None and not for_ansible
    if digits is None:
        return
    number = names.number(f"the number after {quoted(entry.pattern + ':')}", digits, 1, names.MAX_PORT)
    if _is_port(number, colon, for_ssh=bool(at) or for_ansible):
        assign(entry.variables, "ansible_port", number)
    elif "slots" in entry.variables:
        assign(entry.variables, "slots", number)
    else:
        entry.colon_slots = number


def _allocated(host: str) -> str:
    if re.match(r"\+[neNE]", host):
        raise ValueError(f"{quoted(host)} is a position in a scheduler's allocation; write the host's name")
    return host


def _split_address(address: str) -> tuple[str, str | None]:
    bracketed = _BRACKETED_IPV6.fullmatch(address)
    if bracketed and bracketed[1].count(":") > 1:
        return names.host(bracketed[1]), bracketed[2]
    match = _HOST_AND_NUMBER.fullmatch(address)
    if not match or ":" in (match[2] or ""):
        return address, None
    return match[1], match[2]


def _is_port(number: int, colon: str, for_ssh: bool) -> bool:
    if colon != "auto":
        return colon == "port"
    if for_ssh or number == 22 or number >= MIN_COLON_PORT:
        return True
    if number <= MAX_COLON_SLOTS:
        return False
    raise ValueError(
        f":{number} could be slots or an SSH port; write slots={number} or port={number}, "
        "or set GPUFABRIC_HOSTFILE_COLON to slots or port"
    )
