"""The settings that every module which changes a node shares, and the way such a module runs."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Callable, Mapping, TypeVar

from ansible.module_utils.basic import AnsibleModule

from .._base import compile_once as _compile_once  # noqa: F401  # pylint: disable=unused-import
from .._base.finding import Finding, FindingRecord
from .._base.homes import home_of
from .._base.problem import Problem, explained_os_errors
from .._base.secrets import scrub, unpack_secrets
from .._facts.busy import read_busy
from .container import Container, tell_host

if TYPE_CHECKING:
    from .._facts.records import Busy
    from .records import Call, ContextOptions

_Value = TypeVar("_Value")
# Those of uv and pip, but for the few that cannot change what is installed.
_INSTALLER_VARIABLE = re.compile(r"(UV|PIP)_(?!CONCURRENT_|(HTTP_)?RETRIES$|KEYRING_PROVIDER$|(CLIENT_)?CERT$).*")
_DEFAULTS: ContextOptions = {
    "prefix": "/opt/gpufabric",
    "allow_busy": False,
    "manage_system": True,
    "index_url": "https://pypi.org/simple",
    "mirrors": {},
    "stall_timeout": 60,
    "lock_timeout": 600,
    "container_engine": "auto",
}
CONTEXT_OPTIONS: dict[str, dict[str, object]] = {
    "prefix": {"type": "path", "default": _DEFAULTS["prefix"]},
    "environment": {"type": "str"},
    "allow_busy": {"type": "bool", "default": _DEFAULTS["allow_busy"]},
    "manage_system": {"type": "bool", "default": _DEFAULTS["manage_system"]},
    "index_url": {"type": "str", "default": _DEFAULTS["index_url"]},
    "mirrors": {"type": "dict", "default": _DEFAULTS["mirrors"]},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "stall_timeout": {"type": "int", "default": _DEFAULTS["stall_timeout"]},
    "lock_timeout": {"type": "int", "default": _DEFAULTS["lock_timeout"]},
    "fallback_index_url": {"type": "str"},
    "python_cache": {"type": "path"},
    "bundle": {"type": "str"},
    "container": {"type": "str"},
    "container_engine": {
        "type": "str",
        "choices": ["auto", "docker", "podman"],
        "default": _DEFAULTS["container_engine"],
    },
    "secrets": {"type": "str", "no_log": True},
}
# Of the modules that change a Python environment, which other nodes may share.
SHARING_OPTIONS: dict[str, dict[str, object]] = {
    "writer": {"type": "bool", "default": True},
    "busy_elsewhere": {"type": "list", "elements": "str", "default": []},
}


class Context:
    def __init__(self, options: ContextOptions, check_mode: bool = False) -> None:
        options = {**_DEFAULTS, **options}
        self._options = options
        self.check_mode = check_mode
        self.container_name = options.get("container")
        self.prefix = options["prefix"]
        self.environment = options.get("environment")
        self.home = home_of(self.prefix, self.environment)
        self.allow_busy = options["allow_busy"]
        self.manage_system = options["manage_system"]
        self.stall_timeout = options["stall_timeout"]
        self.lock_timeout = options["lock_timeout"]
        self.index_url = options["index_url"]
        self.fallback_index_url = options.get("fallback_index_url")
        self.python_cache = options.get("python_cache")
        self.offline = bool(options.get("bundle"))
        self._mirrors = options["mirrors"]
        self._proxy = options.get("proxy")
        self._no_proxy = options.get("no_proxy")
        self._secrets = unpack_secrets(options.get("secrets"))

    @cached_property
    def container(self) -> Container:
        return Container(self.container_name or "", self._options["container_engine"])

    def with_options(self, options: ContextOptions) -> Context:
        return type(self)({**self._options, **options}, self.check_mode)

    def inside(self, work: Callable[..., _Value], arguments: Mapping[str, object]) -> _Value:
        """What work(context, **arguments) gives in the container."""
        return self.container.call(work, arguments, self._options, self.check_mode)

    def read_busy(self) -> Busy:
        return read_busy()

    def reveal(self, text: str) -> str:
        """The real value behind a masked one."""
        return self._secrets.get(text, text)

    def scrub(self, text: str) -> str:
        return scrub(text, self._secrets.values())

    def scrubbed(self, finding: Finding) -> FindingRecord:
        summary, evidence, remedy = map(self.scrub, (finding.summary, finding.evidence, finding.remedy))
        return Finding(finding.id, finding.severity, summary, evidence, remedy).record()

    def mirrors(self) -> dict[str, str]:
        return {original: self.reveal(mirror) for original, mirror in self._mirrors.items()}

    def address(self, url: str) -> str:
        """Where to really fetch url from: with its token, or from the mirror with the longest match."""
        url, mirrors = self.reveal(url), self.mirrors()
        original = max((start for start in mirrors if url.startswith(start)), key=len, default=None)
        return url if original is None else mirrors[original] + url[len(original) :]

    def proxy_environment(self) -> dict[str, str]:
        """In both spellings, since programs differ in which they prefer."""
        values: dict[str, str] = {}
        if self._proxy:
            values = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), self.reveal(self._proxy))
            values["no_proxy"] = self._no_proxy or ""
        elif self._no_proxy:  # the proxy is the node's own, so its exceptions stay
            own = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
            hosts = dict.fromkeys(filter(None, f"{self._no_proxy},{own}".split(",")))
            values["no_proxy"] = "*" if "*" in hosts else ",".join(hosts)
        return {**values, **{name.upper(): value for name, value in values.items()}}

    def rule_environment(self) -> None:
        """Make the settings win over this process's variables, for all that it starts."""
        for name in filter(_INSTALLER_VARIABLE.fullmatch, list(os.environ)):
            del os.environ[name]
        os.environ.update(self.proxy_environment())

    def require_idle(self, action: str) -> None:
        """A job may have started since the plan was made, so ask again just before a disturbing step."""
        if self.allow_busy:
            return
        busy = self.read_busy()
        if busy["state"] is not False:
            raise deferral(action, busy["reasons"])


class InsideContext(Context):
    _last_answer: Busy | None = None

    def read_busy(self) -> Busy:
        """A detached build has lost the line to the host, and goes by the answer that it started on."""
        tell_host({"ask": "busy"})
        line = sys.stdin.buffer.readline()
        self._last_answer = json.loads(line) if line else self._last_answer
        return self._last_answer or {"state": None, "reasons": ["the host did not answer"]}


def serve(request: Call) -> None:
    """The container's end of Container.call."""
    module, name = request["function"]
    function, first = getattr(importlib.import_module(module), name), []
    os.umask(0o022)
    if request["context"]:
        first.append(InsideContext({**request["context"], "container": None}, request["check_mode"]))
        first[0].rule_environment()
    try:
        with explained_os_errors():
            tell_host({"value": function(*first, **request["arguments"])})
    except Problem as problem:
        tell_host({"finding": problem.finding.record()})


def deferral(action: str, reasons: list[str]) -> Problem:
    return Problem(
        "deferred",
        f"{action} waits until the node is idle",
        "; ".join(reasons),
        "Run again when the jobs have ended, or set gpufabric_allow_busy=true.",
    )


def run_module(options: Mapping[str, object], work: Callable[..., Mapping[str, object]], on_host: bool = False) -> None:
    """Call work(context, **options), in the context's container if it has one. A Problem becomes a failure."""
    context_option = {"type": "dict", "options": CONTEXT_OPTIONS, "apply_defaults": True}
    module = AnsibleModule({**options, "context": context_option}, supports_check_mode=True)
    context = Context(module.params["context"], module.check_mode)
    # What is installed must be readable by every user, whatever the login's umask.
    os.umask(0o022)
    context.rule_environment()
    arguments = {name: module.params[name] for name in options}
    try:
        with explained_os_errors():
            inside = context.container_name and not on_host
            result = context.inside(work, arguments) if inside else work(context, **arguments)
    except Problem as problem:
        finding = context.scrubbed(problem.finding)
        module.fail_json(msg=finding["summary"], finding=finding)
    module.exit_json(**result)
