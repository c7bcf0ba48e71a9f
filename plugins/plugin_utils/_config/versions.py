"""Versions compare as versions: 12.10 is above 12.8."""

from __future__ import annotations

import contextlib
from functools import cache

from .settings import SettingError

# ansible-core itself needs packaging; only the import test of ansible-test runs without it.
with contextlib.suppress(ImportError):
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet
    from packaging.utils import parse_wheel_filename
    from packaging.version import Version


@cache
def version_numbers(version: str) -> tuple[int, ...]:
    return Version(version).release


def major(version: str) -> int:
    return version_numbers(version)[0]


@cache
def satisfies(version: str, specifier: str) -> bool:
    """Text that is no version satisfies nothing. An older packaging would raise for it."""
    try:
        parsed = Version(version)
    except ValueError:
        return False
    return SpecifierSet(specifier).contains(parsed, prereleases=True)


def is_version(text: str) -> bool:
    return len(text) < 500 and is_specifier(f">={text}") and "," not in text


def normalized(version: str) -> str:
    """As a wheel's file name has it."""
    return str(Version(version))


def is_specifier(text: str) -> bool:
    try:
        SpecifierSet(text)
    except ValueError:
        return False
    return True


def parse_requirement(text: str) -> Requirement:
    """Raises ValueError."""
    return Requirement(text)


def wheel_tags(file_name: str) -> tuple[str, set[str], set[str]]:
    """A wheel's requirement, such as name==1.0, with its ABIs and its platforms."""
    try:
        name, version, _build, tags = parse_wheel_filename(file_name)
    except ValueError as error:
        raise SettingError(f"{file_name} is not named as a wheel is") from error
    return f"{name}=={version}", {tag.abi for tag in tags}, {tag.platform for tag in tags}
