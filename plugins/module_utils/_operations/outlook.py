"""In a dry run: how much of what the pending steps want the node has already."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Iterator, TypedDict

from .._base.as_user import as_user
from .._base.files import link_target, read_text, running_pid
from .._base.problem import Problem
from .._base.release import damage
from .._kernel.modules import is_loaded
from .._os_packages.database import PACKAGE_DB
from .._runtime.container import Container

if TYPE_CHECKING:
    from .._observation.records import Outlook


class Question(TypedDict):
    in_container: bool
    uid: int | None  # whose rights the paths are looked at with
    packages: dict[str, str]  # each with a path that makes it needless, or ""
    paths: list[str]
    digests: dict[str, str]  # of those paths whose text is known
    links: dict[str, str]
    releases: list[str]
    daemons: dict[str, str]
    modules: list[str]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def outlooks(questions: dict[str, Question], container: list[str] | None, timeout: int) -> dict[str, Outlook]:
    """What cannot be looked at has no answer: it only makes the plan less exact."""
    answers = {}
    for name, question in questions.items():
        try:
            if container and question["in_container"]:
                answers[name] = Container(*container).call(look, {"question": question, "timeout": timeout})
            else:
                answers[name] = look(question, timeout)
        except (Problem, OSError, ValueError):
            continue
    return answers


def look(question: Question, timeout: int) -> Outlook:
    wanted = [name for name, instead in question["packages"].items() if not os.path.exists(instead)]
    installed = PACKAGE_DB.installed_versions() if wanted else {}
    damaged = PACKAGE_DB.lost_files([name for name in wanted if name in installed])
    uid = question["uid"]
    return {
        "packages": [name for name in wanted if name not in installed or name in damaged],
        "absent": as_user(uid, lambda: [path for path in question["paths"] if not os.path.lexists(path)], timeout),
        "in_place": as_user(uid, lambda: list(_in_place(question)), timeout),
    }


def _in_place(question: Question) -> Iterator[str]:
    for path, digest in question["digests"].items():
        if (text := read_text(Path(path))) is not None and text_digest(text) == digest:
            yield path
    yield from (link for link, target in question["links"].items() if link_target(Path(link)) == target)
    yield from (path for path in question["releases"] if not damage(Path(path)))
    yield from (pid_file for pid_file, name in question["daemons"].items() if running_pid(pid_file, name))
    yield from filter(is_loaded, question["modules"])
