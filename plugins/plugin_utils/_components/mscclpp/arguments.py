"""The user's own CMake arguments for MSCCL++."""

from __future__ import annotations

import io
import re
import shlex
from pathlib import Path

from ..._config.settings import SettingError
from ..._config.text import decode
from ..._model.node import Target

LARGEST = 64 << 10  # they travel in one environment variable, which Linux limits to twice this


def users_arguments(target: Target) -> list[str]:
    """The file's come first, so that the list wins."""
    name, given = target.settings["mscclpp_cmake_args_file"], target.settings["mscclpp_cmake_args"] or []
    text = target.node.resolver.text("mscclpp_cmake_args_file", name, _read)["text"] if name else ""
    listed = parse("mscclpp_cmake_args", given) if isinstance(given, str) else given
    if not isinstance(listed, list):
        raise SettingError("mscclpp_cmake_args must be a list, such as ['-DMSCCLPP_USE_IB=OFF']")
    arguments = _checked("mscclpp_cmake_args_file", parse("mscclpp_cmake_args_file", text))
    arguments += _checked("mscclpp_cmake_args", [str(word).strip() for word in listed])
    if len(shlex.join(arguments).encode()) > LARGEST:
        raise SettingError(f"mscclpp_cmake_args and mscclpp_cmake_args_file hold more than {LARGEST >> 10} KiB")
    return arguments


def switched_off(option: str, arguments: list[str]) -> bool:
    """As CMake reads them: the last one counts."""
    given = [found[1] for word in arguments if (found := re.fullmatch(rf"-D{option}(?::\w+)?=(.*)", word))]
    return bool(given) and given[-1].upper() in ("", "0", "OFF", "NO", "N", "FALSE")


def parse(setting: str, text: str) -> list[str]:
    """Words, quotes and comments as in a shell. Nothing is expanded."""
    words: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        stream = io.StringIO(line.strip().removesuffix(" \\"))
        lexer = shlex.shlex(stream, posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.whitespace = True, "", " \t\r\xa0"
        try:
            while stream.getvalue()[stream.tell() :].lstrip()[:1] not in ("", "#"):
                words.append(lexer.get_token() or "")
        except ValueError as error:
            raise SettingError(f"line {number} of {setting} cannot be read: {str(error).lower()}") from error
    return words


def _read(path: Path) -> str:
    if path.stat().st_size > LARGEST:
        raise ValueError(f"it is larger than {LARGEST >> 10} KiB")
    return decode(path.read_bytes())


def _checked(setting: str, words: list[str]) -> list[str]:
    arguments, rest = [], iter(words)
    for word in rest:
        argument = word + next(rest, "") if word in ("-D", "-U", "-C", "-G") else word
        if not re.fullmatch(r"(-D *[^\s=]+=|-[UCGW].|--\w)[^\0\n]*", argument):
            raise SettingError(f"{setting} has {argument[:80]!r}, which is no CMake argument such as -DNAME=VALUE")
        arguments.append(re.sub(r"^-D +", "-D", argument))
    return arguments
