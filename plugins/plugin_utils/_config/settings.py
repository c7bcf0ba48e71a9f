"""A node's settings. The roles' argument specs are the one place that names, types and defaults them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, cast

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._base.secrets import mask
from ...module_utils._runtime.context import CONTEXT_OPTIONS
from ...module_utils._runtime.records import ContextOptions

# Every setting by name. The argument specs give the types, and resolve() checks them.
Settings = dict[str, Any]

ROLES = Path(__file__).parents[3] / "roles"
WAIVER = "gpufabric_waive_"
ENVIRONMENTS = "gpufabric_environments"
ENVIRONMENT = "gpufabric_environment"  # not for users: the name of the one that these settings are for
# These end up in files and logs as they are, so a token in them can be neither used nor hidden.
_KEPT_ON_NODES = ("_build_env", "_cmake_args", "_edits", "_options", "_variables")
_SCALAR_VALUES = ("_build_env", "_options", "_variables")
_LEAST = {
    **dict.fromkeys(("event_hours", "health_timeout"), 1),
    **dict.fromkeys(("probe_timeout", "build_timeout", "stall_timeout", "warmup_timeout"), 1),
    **dict.fromkeys(("lock_timeout", "settle_timeout", "drain_timeout", "reboot_timeout", "cpu_timeout"), 0),
    **dict.fromkeys(("build_jobs", "keep_versions", "reboot_batch", "rollout_max_failures", "deferred_days"), 0),
    **dict.fromkeys(("expect_nodes", "expect_gpus", "expect_active_ports", "expect_rate_gbps"), 0),
    "build_cache_mb": 0,
}


class SettingError(ValueError):
    """A value that the user gave cannot be used. The message names the setting."""


@cache
def specification() -> dict[str, dict[str, Any]]:
    specs = (yaml_load(path.read_text(encoding="utf-8")) for path in sorted(ROLES.glob("*/meta/argument_specs.yml")))
    return {name: option for spec in specs for name, option in spec["argument_specs"]["main"]["options"].items()}


@cache
def defaults_of(role: str) -> Settings:
    return {name: option.get("default") for name, option in specification().items() if name.startswith(f"{role}_")}


def given_settings(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> Settings:
    """The settings among variables, as plain values. An empty survey answer counts as not given."""
    values = json.loads(json.dumps({n: template(variables[n]) for n in specification() if n in variables}, default=str))
    given = {name: value for name, value in values.items() if not is_blank(value)}
    # Ansible does not merge the dictionaries of a node's groups, so a waiver may be a variable of its own.
    single = {n.removeprefix(WAIVER): str(template(variables[n]) or "") for n in variables if n.startswith(WAIVER)}
    if single and isinstance(given.setdefault("gpufabric_waive", {}), dict):
        given["gpufabric_waive"].update(single)
    return given


def is_blank(value: object) -> bool:
    """What is left of a list when a script has filled in nothing. An empty list is meant, though."""
    if isinstance(value, list):
        return bool(value) and all(map(is_blank, value))
    return value is None or (isinstance(value, str) and not value.strip(" \t\r\n,;"))


def resolve(given: Mapping[str, object]) -> Settings:
    """Every setting, typed and with its default. Tokens in addresses are masked."""
    spec = specification()
    given = {name: value for name, value in given.items() if not is_blank(value)}
    for name, value in given.items():
        _check_form(name, value, spec[name]["type"])
        if name.endswith(_KEPT_ON_NODES) and secrets_in(value):
            raise SettingError(f"{name} has an address with a user or a query; every user of the node could read it")
    if re.match(r"(?!.*://).*@", str(given.get("gpufabric_proxy", ""))):
        raise SettingError("gpufabric_proxy has a user, so it must start with http:// or https://")
    if isinstance(mirrors := given.get("gpufabric_mirrors"), dict) and secrets_in(list(mirrors)):
        raise SettingError("gpufabric_mirrors has a token in an address that it replaces; only mirrors may have one")
    # In an edit, white space is part of the text.
    tidy = {
        name: value if name.endswith("_edits") else _tidy(_masked(value), spec[name]) for name, value in given.items()
    }
    result = ArgumentSpecValidator(spec).validate(tidy)
    if result.error_messages:
        raise SettingError("; ".join(result.error_messages))
    settings = dict(result.validated_parameters)
    for name, value in settings.items():
        if spec[name]["type"] == "path" and value and not name.endswith("report_dir"):
            settings[name] = node_path(name, tidy.get(name, value))
        _check_value(name, value)
    # It goes into units, SSH configuration and scripts, which each quote in their own way.
    if not re.fullmatch(r"[\w ./+@-]+", settings["gpufabric_prefix"]):
        raise SettingError("gpufabric_prefix may have only letters, digits, spaces and . / + @ - _")
    return settings


def check_ranges(prefix: str, ranges: Mapping[str, tuple[float, float]], settings: Settings) -> None:
    for name, (low, high) in ranges.items():
        if (value := settings[prefix + name]) is not None and not low <= value <= high:
            raise SettingError(f"{prefix}{name} must be from {low} to {high}, not {value}")


def secrets_in(value: Any) -> dict[str, str]:
    """Masked text to real text, for every string in value that holds a token."""
    if isinstance(value, str):
        return {mask(value.strip()): value.strip()} if mask(value) != value else {}
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return {masked: real for child in children for masked, real in secrets_in(child).items()}


def node_path(setting: str, value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"/[^\x00-\x1f]*[^/\x00-\x1f]/*", value):
        raise SettingError(f"{setting} must be an absolute path on the node, not {value!r}")
    return value.rstrip("/")


def checksum(setting: str, value: str | None) -> str | None:
    if value is None:
        return None
    digest = value.lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise SettingError(f"{setting} must be a sha256 of 64 hex digits, not {value!r}")
    return digest


def plain_version(setting: str, value: str | None) -> str | None:
    if value and not re.fullmatch(r"[vV]?\d+\.\d+\.\d+(\+\w+)?", value):
        raise SettingError(f"{setting} must be a version such as 3.4.5, not {value!r}")
    return value.lstrip("vV") if value else None


def context_options(settings: Settings) -> ContextOptions:
    return cast(
        ContextOptions, {name: settings[key] for name in CONTEXT_OPTIONS if (key := f"gpufabric_{name}") in settings}
    )


def words(value: Any) -> list[str]:
    """A list, or a string with commas, semicolons or spaces between its items, in lower case."""
    items = value if isinstance(value, list) else [value]
    return [word for item in items for word in re.split(r"[\s,;]+", str(item).lower()) if word]


def known_words(setting: str, value: Any, known: Iterable[str]) -> list[str]:
    known = list(known)
    for word in words(value):
        if word not in known:
            raise SettingError(f"{setting} names {word!r}, which does not exist: {nearest(word, known)}")
    return words(value)


def nearest(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, list(known), n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def _check_form(name: str, value: object, kind: str) -> None:
    """Ansible would make text of a list, and 1 of true."""
    if kind in ("str", "path") and isinstance(value, list | dict):
        raise SettingError(f"{name} must be one {'path' if kind == 'path' else 'text'}, not a list or a mapping")
    if kind in ("int", "float") and value is True:
        raise SettingError(f"{name} must be a number, not true")


def _check_value(name: str, value: Any) -> None:
    least = _LEAST.get(name.partition("_")[2])
    if least is not None and value is not None and not value >= least:
        raise SettingError(f"{name} must be at least {least}, not {value}")
    if name.endswith("_edits") and not all(edit["find"] for edit in value):
        raise SettingError(f"{name} has an edit whose find is empty; give the text to replace")
    for key, item in value.items() if isinstance(value, dict) and name.endswith(_SCALAR_VALUES) else ():
        if isinstance(item, list | dict):
            raise SettingError(f"{name} has a list or a mapping for {key}; write its value as one text, such as 'a,b'")


def _tidy(value: Any, option: Mapping[str, Any]) -> Any:
    if "choices" in option and option["type"] == "list":
        return words(value)
    return value.lower() if "choices" in option and isinstance(value, str) else value


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_masked(child) for child in value]
    return mask(value.strip()) if isinstance(value, str) else value
