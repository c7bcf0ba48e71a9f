"""Pins, checksums and compatibility rules, which are data."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load


def pins(component: str) -> dict[str, Any]:
    """The pins.yml in the component's folder."""
    return _load(f"_components/{component}/pins.yml")


def common_pins(subject: str) -> dict[str, Any]:
    """What belongs to no one component: compilers, cuda, os, packages or python."""
    return _load(f"_config/data/{subject}.yml")


def os_packages(*purposes: str, version: object = "", release: str = "") -> list[str]:
    """The names in data/packages.yml. release is such as `debian 13`."""
    data = common_pins("packages")
    names = {**data["apt"], **data["by_release"].get(release, {})}
    return [name.format(version=version) for purpose in purposes for name in names[purpose]]


@cache
def _load(name: str) -> dict[str, Any]:
    return yaml_load((Path(__file__).parents[1] / name).read_text(encoding="utf-8"))
