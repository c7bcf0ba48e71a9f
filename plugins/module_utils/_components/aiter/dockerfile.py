"""The AITER revision that each stage of SGLang's rocm.Dockerfile pins, and what it changes in that source."""

from __future__ import annotations

import codecs
import re
import shlex
from typing import Iterator, TypedDict

LARGEST = 1 << 20
LONGEST_INSTRUCTION = 1 << 14
_NAMES = ("AITER_COMMIT", "AITER_COMMIT_DEFAULT")  # the old layout's and the new one's
_IN_AITER = re.compile(r"(?:\bcd|-C) \S*\baiter\b|/aiter/")
_EDIT = re.compile(r"\b(?:git (?:-C \S+ )?(?:revert|cherry-pick|apply)|sed -i|patch -p)[^;&\n]{0,100}|\.write_text\(")
_ARCH_BRANCH = re.compile(r"""= ["']?(gfx\w+)["']? \]+; then|\b(?:fi|else)\b""")
_MOST_EDITS = 20


class SourceEdit(TypedDict):
    arch: str | None  # for an edit that is made for only one
    edit: str


class DockerfileContent(TypedDict):
    pins: dict[str, str]
    edits: list[SourceEdit]


def read_dockerfile(path: str) -> DockerfileContent:
    with open(path, "rb") as file:
        content = file.read(LARGEST + 1)
    if len(content) > LARGEST:
        raise ValueError("it is larger than 1 MiB")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", "replace")
    if "\0" in text:
        raise ValueError("it is not text; save it as UTF-8")
    return {"pins": stage_pins(text), "edits": source_edits(text)}


def stage_pins(text: str) -> dict[str, str]:
    """By stage, in lower case. A value that is empty or made from variables is no pin."""
    stages: dict[str, dict[str, str]] = {}
    variables: dict[str, str] = {}
    for keyword, rest in _instructions(text):
        if keyword == "FROM":
            words = [word for word in rest.lower().split() if not word.startswith("--")]
            variables = dict(stages.get(words[0], {})) if words else {}
            if words[1:2] == ["as"] and words[2:]:
                stages[words[2]] = variables
        elif keyword == "ENV" and "AITER_COMMIT" in rest:
            variables.update(_assignments(rest))
    pins = {}
    for stage, found in stages.items():
        literal = [found[name] for name in _NAMES if found.get(name) and "$" not in found[name]]
        if literal:
            pins[stage] = literal[0]
    return pins


def source_edits(text: str) -> list[SourceEdit]:
    """By pattern, since a RUN is any program."""
    scripts: list[list[str]] = [[]]
    for keyword, rest in _instructions(text):
        if keyword:
            scripts.append([])
        if keyword in ("RUN", ""):
            scripts[-1].append(rest)
    edits: list[SourceEdit] = []
    for script in filter(_IN_AITER.search, ("\n".join(lines)[:LONGEST_INSTRUCTION] for lines in scripts)):
        file = re.search(r"\baiter/[\w./-]{1,100}", script)
        for edit in list(_EDIT.finditer(script))[: _MOST_EDITS - len(edits)]:
            arch = ["", *_ARCH_BRANCH.findall(script, 0, edit.start())][-1]
            what = f"an edit of {file[0] if file else 'a file'}" if edit[0].startswith(".") else edit[0].strip()
            edits.append({"arch": arch or None, "edit": what})
    return edits


def _instructions(text: str) -> Iterator[tuple[str, str]]:
    """The lines of a here-document follow their instruction, with no keyword."""
    parts: list[str] = []
    heredocs: list[str] = []
    for line in map(str.strip, re.split(r"\r\n|\r|\n", text)):
        if heredocs:
            heredocs = heredocs[1:] if line == heredocs[0] else heredocs
            yield "", line
        elif line.endswith("\\") and not line.startswith("#"):
            parts.append(line[:-1])
        elif line and not line.startswith("#"):
            keyword, *rest = " ".join([*parts, line]).split(None, 1)
            keyword, arguments, parts = keyword.upper(), "".join(rest), []
            if keyword in ("RUN", "COPY", "ADD"):
                heredocs = re.findall(r"""(?<!\S)<<-?["']?([A-Za-z_]\w*)""", arguments)
            yield keyword, arguments


def _assignments(arguments: str) -> dict[str, str]:
    if len(arguments) > LONGEST_INSTRUCTION:
        raise ValueError("an ENV with AITER_COMMIT is longer than 16 KiB")
    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise ValueError(f"ENV {arguments[:80]} cannot be read: {error}") from error
    if "=" not in words[0]:
        return {words[0]: " ".join(words[1:])}
    return dict(word.partition("=")[::2] for word in words)
