"""The planner's one door to the controller's files and to git. Answers are kept for the run, so every plan agrees."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._base.problem import Problem
from ...module_utils._base.trees import digest_of
from ...module_utils._fetch.bundle_items import lacking, without_token
from ...module_utils._fetch.git import resolve
from ...module_utils._runtime.context import Context
from .._config.settings import SettingError, Settings, context_options
from .._config.text import decode
from .._model.resolver import ControllerPath, ControllerText
from .bundle import Bundle
from .documents import Documents

LARGEST_TEXT = 16 << 20


class Resolver:
    def __init__(
        self,
        known: dict[str, Any] | None = None,
        secrets: Callable[[], str] = lambda: "",
        documents: Documents | None = None,
    ) -> None:
        self.documents = documents or Documents()
        self.known = known or {}
        self._secrets = secrets
        self._held: dict[str, Counter[str]] = {}
        self._bundles: dict[str, Bundle] = {}
        self.making: Bundle | None = None  # the bundle that this run fills
        self.only_listing = False  # of addresses, for which any commit will do

    def bundle(self, folder: str) -> Bundle:
        if folder not in self._bundles:
            self._bundles[folder] = Bundle(folder)
        return self._bundles[folder]

    def fault(self, bundle: Bundle, name: str) -> str:
        key = str(bundle.store.archive(name))
        if key not in self.known:
            self.known[key] = bundle.fault(name)
        return self.known[key]

    def note_held(self, commits: Mapping[str, str]) -> None:
        """Take note of what a node's receipt says that tags and branches stood for."""
        for reference, commit in commits.items():
            if re.fullmatch("[0-9a-f]{40}", str(commit)):
                self._held.setdefault(reference, Counter())[commit] += 1

    def commit(self, url: str, name: str, settings: Settings, anew: bool) -> str:
        """What most of the fleet has for that tag or branch; or, for a new one, what the repository says."""
        reference = f"{url} {name}"
        if reference not in self.known:
            context = Context({**context_options(settings), "secrets": self._secrets()})
            try:
                self.known[reference] = self._settled(reference, settings, anew) or resolve(context, url, name)
            except Problem as problem:
                finding = context.scrubbed(problem.finding)
                finding["remedy"] += " The controller looks up tags and branches; a commit needs no look-up."
                self.known[reference] = finding
        if isinstance(self.known[reference], dict):
            raise Problem.from_finding(self.known[reference])
        return self.known[reference]

    def _settled(self, reference: str, settings: Settings, anew: bool) -> str | None:
        """The commit, where the repository is not to be asked."""
        if self.only_listing:
            return "0" * 40
        if not anew and self.making and (kept := self.making.manifest["commits"].get(without_token(reference))):
            return kept
        if not anew and (held := self._held.get(reference)):
            return held.most_common(1)[0][0]
        if not settings["gpufabric_bundle"]:
            return None
        bundle = self.bundle(settings["gpufabric_bundle"])
        bundle.require_whole()
        if without_token(reference) not in bundle.manifest["commits"]:
            raise lacking([f"the commit of {reference}"])
        return bundle.manifest["commits"][without_token(reference)]

    def path(self, setting: str, name: str) -> ControllerPath:
        """A file or folder on the controller: where it is, and its digest."""
        return self._read(setting, name, lambda path: {"digest": digest_of(path), "is_folder": path.is_dir()})

    def text(self, setting: str, name: str, read: Callable[[Path], str]) -> ControllerText:
        return self._read(setting, name, lambda path: {"text": read(path)})

    def _read(self, setting: str, name: str, describe: Callable[[Path], Mapping[str, object]]) -> Any:
        key = f"{setting} {name}"
        if key not in self.known:
            path = Path(os.path.expanduser(name)).absolute()
            try:
                self.known[key] = {"path": str(path), **describe(path)}
            except (OSError, ValueError) as error:
                raise SettingError(
                    f"{setting} names {path} on the controller, which cannot be read: {error}"
                ) from error
        return self.known[key]


def read_bounded(path: Path) -> bytes:
    if path.stat().st_size > LARGEST_TEXT:
        raise ValueError(f"it is larger than {LARGEST_TEXT >> 20} MiB")
    return path.read_bytes()


def read_patch(path: Path) -> str:
    """A patch as git made it, however it was saved since."""
    data = read_bounded(path)
    # Where git's own lines end in LF, a CR belongs to the file being patched.
    as_made = re.search(rb"^\+\+\+ [^\r\n]*\n", data, re.MULTILINE)
    text = data.decode("utf-8-sig") if as_made else decode(data)
    if not re.search(r"^(diff --git |\+\+\+ )", text, re.MULTILINE):
        raise ValueError("it holds no unified diff")
    if text.endswith("\n"):
        return text
    # Editors drop the last line break. That is harmless after a line that must match, or git's signature.
    if not re.match(r"[ \\]|-(?!--)|\d+\.\d", text.rpartition("\n")[2]):
        raise ValueError("its last line has no line break, so it may be cut off. If it is whole, add one")
    return text + "\n"
