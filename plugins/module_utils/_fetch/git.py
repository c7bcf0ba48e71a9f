"""Fetch from git. A token reaches git only as a credential, so neither `ps` nor .git/config shows it."""

from __future__ import annotations

import re
import shutil
import time
from pathlib import Path
from urllib.parse import unquote

from .._base.problem import Problem
from .._base.process import Completed, run
from .._runtime.context import Context
from .bundle_items import delivered, git_item
from .download import ATTEMPTS, unreachable

LONGEST_TRANSFER = 3600
_WITH_USER = re.compile(r"(https?://)([^/]*)@(.*)")


def is_commit(revision: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{7,40}", revision) is not None


def resolve(context: Context, url: str, name: str) -> str:
    """The commit that a tag or branch is at now."""
    wanted = [f"refs/tags/{name}^{{}}", f"refs/tags/{name}", f"refs/heads/{name}"]
    listing = _transfer(context, url, Path("/"), "ls-remote", "--", url, *wanted).stdout
    commits = {ref: commit for commit, ref in re.findall(r"^([0-9a-f]{40})\t(.*)$", listing, re.MULTILINE)}
    for ref in wanted:
        if ref in commits:
            return commits[ref]
    raise _unknown(url, name)


def clone(context: Context, url: str, commit: str, folder: Path) -> None:
    """The whole history comes too, because projects take their version from its tags."""
    if context.offline:
        shutil.copytree(delivered(context.prefix, git_item(commit), f"{url} at {commit}"), folder, symlinks=True)
        return
    folder.mkdir()
    _local(context, url, folder, "init", "--quiet")
    _local(context, url, folder, "remote", "add", "--", "origin", url)
    _transfer(context, url, folder, "fetch", "--quiet", "--tags", "origin")
    if _git(context, url, folder, "cat-file", "-e", f"{commit}^{{commit}}").rc != 0:
        # A commit that no branch has, such as a pull request's, must be asked for by name.
        _git(context, url, folder, "fetch", "--quiet", "origin", commit)
    if _git(context, url, folder, "checkout", "--quiet", "--force", "--detach", commit, "--").rc != 0:
        raise _unknown(url, commit)
    _transfer(context, url, folder, "submodule", "update", "--quiet", "--init", "--recursive")


def _unknown(url: str, revision: str) -> Problem:
    remedy = "Set the component's version to a commit, or to a tag or branch that `git ls-remote` lists there."
    return Problem("unknown_revision", f"{url} has no revision {revision}", "", remedy)


def _local(context: Context, url: str, folder: Path, *arguments: str) -> None:
    outcome = _git(context, url, folder, *arguments)
    if outcome.rc != 0:
        remedy = "Install git on the node, and check it with `git --version`."
        raise Problem("git_failed", f"git {arguments[0]} failed", outcome.last_line, remedy)


def _transfer(context: Context, url: str, folder: Path, *arguments: str) -> Completed:
    for attempt in range(ATTEMPTS):
        time.sleep(attempt)
        outcome = _git(context, url, folder, *arguments)
        if outcome.rc == 0:
            return outcome
    raise unreachable(context.address(url), "\n".join(outcome.stderr.strip().splitlines()[:4]))


def _git(context: Context, url: str, folder: Path, *arguments: str) -> Completed:
    rewrites = context.mirrors()
    real = context.address(url)
    if real != url:
        rewrites[url] = real
    if context.reveal(url) != url:  # submodules with relative addresses need the token too
        rewrites.setdefault(_origin(url), _origin(context.reveal(url)))
    # git passes the rewritten address to its transport as an argument.
    config = [(f"url.{_without_user(target)}.insteadOf", start) for start, target in rewrites.items()]
    helpers, answers = _credentials([real, *rewrites.values()])
    config += helpers
    config += [("http.lowSpeedLimit", "1000"), ("http.lowSpeedTime", str(context.stall_timeout))]
    config += [("core.autocrlf", "false"), ("core.eol", "lf")]  # patches, edits and scripts need the files as committed
    proxies = context.proxy_environment()
    if "https_proxy" in proxies:  # git prefers its own configuration to the variables
        config.append(("http.proxy", proxies["https_proxy"]))
    env = {**proxies, **answers, "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(config))}
    for index, (key, value) in enumerate(config):
        env.update({f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value})
    return run(["git", *arguments], cwd=str(folder), env=env, timeout=LONGEST_TRANSFER)


def _credentials(addresses: list[str]) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Credential helpers that each print one variable, and those variables. git takes the first that matches."""
    found = [match for match in map(_WITH_USER.fullmatch, addresses) if match]
    scopes = [(scope(_without_user(match[0])), match[2]) for scope in (str, _origin) for match in found]
    # The empty value drops the user's own helpers, which would store the token.
    config, answers = [(f"credential.{scope}.helper", "") for scope, _userinfo in scopes], {}
    for index, (scope, userinfo) in enumerate(scopes):
        user, _colon, password = userinfo.partition(":")
        answers[f"GPUFABRIC_CREDENTIAL_{index}"] = f"username={unquote(user)}\npassword={unquote(password)}"
        config.append((f"credential.{scope}.helper", f"!printenv GPUFABRIC_CREDENTIAL_{index}; :"))
    return config, answers


def _without_user(address: str) -> str:
    return _WITH_USER.sub(r"\1\3", address)


def _origin(url: str) -> str:
    return "/".join(url.split("/")[:3]) + "/"
