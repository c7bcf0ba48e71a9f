"""The examples in the README and docs/. "The manual" in docs/contributing.md says how they are written."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GAP = "[...]"
BLOCK = re.compile(r"^(?:<!-- (not run|lab): ([^\n]+) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^([\w@]*)\$ ((?:[^\n]*\\\n)*[^\n]*)\n((?:(?![\w@]*\$ )[^\n]*\n)*)", re.MULTILINE)
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+]+Z?|\d{4}-\d\d-\d\d \d\d:\d\d UTC")

# The pages of one walk follow each other on the same nodes, which are bare at its start.
FIRST_SCREEN = ("README.md", "docs/reference/report.md", "docs/check-on-the-node.md")
DAY = ("docs/operate-a-fleet.md",)
ENVIRONMENTS = ("docs/several-environments.md",)
GUIDES = (
    "docs/quick-start.md",
    "docs/install.md",
    "docs/run-jobs.md",
    "docs/find-a-fault.md",
    "docs/explain-a-failed-job.md",
    "docs/automate.md",
    "docs/reference/hostfiles.md",
    "docs/reference/facts.md",
    "docs/reference/probes.md",
    "docs/reference/python.md",
    "docs/air-gap.md",
    "docs/upgrade-and-undo.md",
)


@dataclass(frozen=True)
class Command:
    node: str  # empty for the controller; it may start with a user and @
    line: str
    shown: tuple[str, ...]
    span: tuple[int, int]  # where `shown` stands in the page

    @property
    def exit_code(self):
        stated = re.search(r"# exits (\d+)$", self.line)
        return int(stated[1]) if stated else 0


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    start: int
    not_run: str | None  # the reason
    event: str | None  # what happens in the lab before it

    @property
    def file(self):
        """The path in a first line such as `# group_vars/gpu_nodes.yml`."""
        named = re.match(r"# ([\w/.-]+\.\w+)\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        found = COMMAND.finditer(self.text) if self.language == "console" else ()
        return [
            Command(
                each[1], each[2], tuple(each[3].splitlines()), (self.start + each.start(3), self.start + each.end(3))
            )
            for each in found
        ]


def blocks(text):
    return [
        Block(
            language=found[3],
            text=found[4],
            start=found.start(4),
            not_run=found[2] if found[1] == "not run" else None,
            event=found[2] if found[1] == "lab" else None,
        )
        for found in BLOCK.finditer(text)
    ]


def missing_lines(shown, output):
    """The shown lines that the output lacks, or has in another order."""
    printed, position, missing = [_comparable(line) for line in output.splitlines()], 0, []
    for line in shown:
        if line.strip() and line != GAP:
            try:
                position = printed.index(_comparable(line), position) + 1
            except ValueError:
                missing.append(line)
    return missing


def excerpt(shown, output):
    """Today's output, with gaps where `shown` has them. A part runs between the lines most like its old ends."""
    printed, position, lines = [line.rstrip() for line in output.strip("\n").splitlines()], 0, []
    parts = [part.strip("\n").splitlines() for part in "\n".join(shown).split(GAP)]
    for number, part in enumerate(parts):
        if part and position < len(printed):
            first = _most_like(part[0], printed, position) if number else 0
            last = _most_like(part[-1], printed, first) if number < len(parts) - 1 else len(printed) - 1
            lines += [GAP] * any(printed[position:first]) + printed[first : last + 1]
            position = last + 1
    lines += [GAP] * any(printed[position:])
    return re.sub(r"(?:\n*\[\.\.\.\]\n*)+", f"\n{GAP}\n", "\n".join(lines)).strip("\n").splitlines()


def with_outputs(text, outputs):
    """The page with each command's shown lines taken anew from its output."""
    for command, output in reversed(outputs):
        if command.shown:
            start, end = command.span
            text = text[:start] + "".join(f"{line}\n" for line in excerpt(command.shown, output)) + text[end:]
    return text


def _comparable(line):
    return TIME.sub("TIME", line.rstrip())


def _most_like(line, printed, start):
    return max(range(start, len(printed)), key=lambda at: difflib.SequenceMatcher(None, line, printed[at]).ratio())
