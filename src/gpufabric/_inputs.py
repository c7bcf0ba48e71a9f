"""A caller's inventory and settings, in the forms that Ansible reads."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ._errors import InventoryError, SettingError
from ._stack.plugins.plugin_utils._config import settings as _settings
from ._stack.plugins.plugin_utils._config.text import decode
from ._stack.plugins.plugin_utils._hostfile import names, parser
from ._stack.plugins.plugin_utils._hostfile.errors import HostfileError
from ._stack.plugins.plugin_utils._operations.prove.tests import asked_tests
from ._stack.plugins.plugin_utils._planning.selection import asked_and_skipped

Inventory = str | os.PathLike[str] | Sequence[str] | Sequence[os.PathLike[str]] | Mapping[str, Any] | None
Settings = Mapping[str, Any]
_GROUP_KEYS = ("hosts", "children", "vars")


def split_inventory(inventory: Inventory) -> tuple[list[str], dict[str, Any]]:
    """The paths for Ansible to read, and the groups that stay in memory."""
    if inventory is None:
        return [], {}
    if isinstance(inventory, Mapping):
        return [], _groups(inventory)
    if isinstance(inventory, str) and "," in inventory and not os.path.exists(inventory):
        return [], _listed([inventory.strip(", ")])
    items = [Path(inventory)] if isinstance(inventory, str | os.PathLike) else list(inventory)
    paths = [Path(item) for item in items if isinstance(item, os.PathLike)]
    if paths and len(paths) == len(items):
        return [_existing(path) for path in paths], {}
    return [], _listed(items)


def _existing(path: Path) -> str:
    if not os.path.exists(found := os.path.expanduser(path)):
        raise InventoryError(f"the inventory {path} does not exist. For a host of that name, write '{path},'")
    return os.path.abspath(found)


def _listed(items: Sequence[object]) -> dict[str, Any]:
    if not all(isinstance(item, str) and "\n" not in item for item in items):
        raise InventoryError("each item of a list of hosts must be one line of text")
    try:
        hostfile = parser.parse("\n".join(map(str, items)), os.environ.get("GPUFABRIC_HOSTFILE_COLON", "auto"))
    except HostfileError as error:
        raise InventoryError(f"the list of hosts{f', item {error.line}' if error.line else ''}: {error}") from None
    return {names.GROUP: {"hosts": hostfile.hosts}}


def _groups(groups: Mapping[str, Any]) -> dict[str, Any]:
    """Ansible only warns of a group of the wrong shape, and carries on without it."""
    checked = {}
    for name, given in groups.items():
        group = given or {}
        if not isinstance(group, Mapping) or any(key not in _GROUP_KEYS for key in group):
            raise InventoryError(f"the group {name} must be a dictionary with only {', '.join(_GROUP_KEYS)}")
        hosts, children, variables = (group.get(key) or {} for key in _GROUP_KEYS)
        if isinstance(hosts, list | tuple):
            hosts = _listed(hosts)[names.GROUP]["hosts"]
        if not all(isinstance(part, Mapping) for part in (hosts, children, variables)):
            raise InventoryError(f"the hosts, children and vars of the group {name} must be dictionaries")
        if odd := [word for word in (name, *hosts) if not isinstance(word, str) or "{" in word]:
            raise InventoryError(f"{odd[0]!r} is no name of a host or a group")
        checked[name] = {"hosts": hosts, "children": _groups(children), "vars": variables}
    return checked


def as_text(value: Any) -> str:
    """JSON in which nothing is a template to Ansible."""
    return json.dumps(_marked(value))


def _marked(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str):
        return {"__ansible_unsafe": value} if "{" in value or value.startswith("#jinja2") else value
    if isinstance(value, Mapping):
        return {str(key): _marked(child) for key, child in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_marked(child) for child in (value if isinstance(value, Sequence) else sorted(value))]
    if value is None or isinstance(value, int | float):
        return value
    raise SettingError(f"a {type(value).__name__} cannot be the value of a setting or a variable")


def extra_vars(given: Iterable[str], settings: Settings | None) -> list[str]:
    """The values for Ansible's -e; the last one wins."""
    if settings is not None and not isinstance(settings, Mapping):
        raise SettingError(f"settings must be a dictionary, not a {type(settings).__name__}")
    texts = [_from_file(Path(text[1:]).expanduser()) if text.startswith("@") else text for text in given]
    texts.append(as_text(settings or {}))
    _refuse_unknown_names({name: value for text in texts for name, value in _glance(text).items()})
    return texts


def named_report_folder(given: Iterable[str], settings: Settings | None) -> object:
    """gpufabric_report_dir, as far as a call that is refused tells it."""
    named: dict[str, Any] = {}
    for text in given:
        with contextlib.suppress(SettingError):
            is_file = text.startswith("@") and os.path.isfile(path := os.path.expanduser(text[1:]))  # a pipe is spent
            named.update(_glance(_from_file(Path(path)) if is_file else text))
    return {**named, **(settings if isinstance(settings, Mapping) else {})}.get("gpufabric_report_dir")


def _from_file(path: Path) -> str:
    """Read here, since Ansible takes only UTF-8 and would not see the caller's pipes. Errors quote no content."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise SettingError(f"{path} cannot be read: {error.strerror}") from None
    if text.startswith("$ANSIBLE_VAULT;"):
        return f"@{path}"
    with contextlib.suppress(ValueError):
        if isinstance(json.loads(text), dict):
            return text.strip()
    try:
        # Nodes rather than values, so that tags such as !vault survive.
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise SettingError(
            f"{path} is neither YAML nor JSON" + (f": see line {mark.line + 1}" if mark else "")
        ) from None
    if not isinstance(root, yaml.MappingNode):
        raise SettingError(f"{path} must hold settings as 'name: value'")
    root.flow_style = True
    return yaml.serialize(root)


def _glance(text: str) -> dict[str, Any]:
    """Roughly what Ansible will read; what is unclear is left to it."""
    if not text.startswith(("{", "[", "@")) and text.strip() and "=" not in text:
        raise SettingError("-e takes key=value, JSON, YAML in braces, or @file")
    with contextlib.suppress(ValueError, yaml.YAMLError):
        if text.startswith("{"):
            return dict(yaml.load(text, yaml.SafeLoader))
        return dict(word.split("=", 1) for word in shlex.split(text))
    return {}


def _refuse_unknown_names(given: Settings) -> None:
    """As an error of the call, and not a finding on every node. A template is left for Ansible to fill in."""
    try:
        plain = {name: value for name, value in given.items() if value and "{" not in str(value)}
        asked_and_skipped(plain)
        asked_tests({"gpufabric_prove_tests": "auto", **plain})
    except _settings.SettingError as error:
        raise SettingError(str(error)) from None
