"""The settings of a node's named environments: the node's own, and on top of them those of gpufabric_environments."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache

from ...module_utils._base import homes
from .._components.registry import COMPONENTS
from .._config.settings import (
    ENVIRONMENT,
    ENVIRONMENTS,
    SettingError,
    Settings,
    defaults_of,
    is_blank,
    known_words,
    nearest,
    resolve,
    specification,
    words,
)
from .selection import asked_and_skipped, is_of_the_node

ONLY = "gpufabric_only_environments"
_OF_THE_RUN = (
    *(
        "python",
        "components",
        "skip",
        "rebuild",
        "cuda_home",
        "rocm_home",
        "archs",
        "gcc",
        "build_jobs",
        "build_timeout",
    ),
    *(
        "index_url",
        "fallback_index_url",
        "python_cache",
        "prove_tests",
        "prove_user",
        "prove_env",
        "prove_ranks_per_node",
    ),
)
_ADDED_UP = ("_variables", "_prove_env")


class UnknownEnvironment(SettingError):
    """The run is limited to an environment that neither the settings nor the node have."""


@cache
def may_differ() -> frozenset[str]:
    roles = (name for name in COMPONENTS if not is_of_the_node(name))
    return frozenset(
        [*(f"gpufabric_{name}" for name in _OF_THE_RUN), *(name for role in roles for name in defaults_of(role))]
    )


def listed_environments(given: Settings) -> dict[str, object]:
    """What the user wrote for each name. Raises SettingError where the list as a whole cannot be used."""
    if ENVIRONMENTS not in given:
        return {}
    listed = given[ENVIRONMENTS]
    if not isinstance(listed, dict):
        raise SettingError(f"{ENVIRONMENTS} must map names to settings, such as {{vllm: {{gpufabric_python: PATH}}}}")
    if len(listed) > homes.MOST:
        raise SettingError(f"{ENVIRONMENTS} has {len(listed)} environments, and the most is {homes.MOST}")
    by_name: dict[str, object] = {}
    for written, own in listed.items():
        name = written.strip().lower()
        if not homes.NAME.fullmatch(name):
            raise SettingError(f"{ENVIRONMENTS} has {written!r}; a name has up to 32 letters, digits, - and _")
        if name == homes.DEFAULT:
            raise SettingError(f"{ENVIRONMENTS} has {name}, which stands for an install without a name; choose another")
        if name in by_name:
            raise SettingError(f"{ENVIRONMENTS} has {name} twice; letter case does not count")
        by_name[name] = own
    if by_name and given.get("gpufabric_container"):
        raise SettingError(f"{ENVIRONMENTS} does not go with gpufabric_container; unset one of them")
    return by_name


def of_the_node(given: Settings, names: Collection[str]) -> Settings:
    """Raises SettingError. It keeps only the environments' names, and has no Python of its own beside them."""
    settings = resolve({**given, ENVIRONMENTS: dict.fromkeys(names, "")})
    return {**settings, "gpufabric_python": None} if names else settings


def chosen_environments(settings: Settings, known: Collection[str]) -> list[str]:
    """Those of known that this run is for. Raises UnknownEnvironment."""
    try:
        only = known_words(ONLY, settings[ONLY], [*known, homes.DEFAULT])
    except SettingError as error:
        raise UnknownEnvironment(str(error)) from None
    return [name for name in known if not only or name in only]


def given_for(name: str, own: object, given: Settings, everything: bool = False) -> Settings:
    """everything is for an uninstall of all that there is. Raises SettingError."""
    if not isinstance(own, dict | None):
        raise SettingError(f"{ENVIRONMENTS}.{name} must be a mapping of settings, such as {{gpufabric_python: PATH}}")
    own = {setting: value for setting, value in (own or {}).items() if not is_blank(value)}
    for setting in (setting for setting in own if setting not in may_differ()):
        if setting in specification():
            raise SettingError(f"{setting} cannot differ between environments; move it out of {ENVIRONMENTS}.{name}")
        close = nearest(setting, sorted(may_differ()))
        hint = f": {close}" if close.endswith("?") else ""
        raise SettingError(f"{ENVIRONMENTS}.{name} has {setting!r}, which is no setting{hint}")
    merged = {setting: value for setting, value in {**given, **own}.items() if setting != ENVIRONMENTS}
    for setting in (setting for setting in own if setting.endswith(_ADDED_UP) and setting in given):
        if isinstance(own[setting], dict) and isinstance(given[setting], dict):
            merged[setting] = {**given[setting], **own[setting]}
    for setting in ("gpufabric_skip", "gpufabric_rebuild"):
        if setting in own:
            merged[setting] = words(given.get(setting, [])) + ([] if everything else words(own[setting]))
    if "gpufabric_components" in own:
        merged["gpufabric_components"] = "auto" if everything else _components(name, own, given)
    return merged


def _components(name: str, own: Mapping[str, object], given: Settings) -> list[str]:
    """A list for the node that lacks `auto` limits every environment, so a narrow run stays narrow."""
    theirs, nodes = asked_and_skipped(dict(own))[0], words(given.get("gpufabric_components", "auto"))
    for word in filter(is_of_the_node, theirs):
        raise SettingError(f"{word} is for the whole node; move it out of {ENVIRONMENTS}.{name}")
    always = [word for word, one in COMPONENTS.items() if one.per_environment]
    if "auto" in nodes:
        return theirs
    return [word for word in nodes if word in (*theirs, *always) or "auto" in theirs] or ["none"]


def settings_for(name: str, given: Settings) -> Settings:
    """given is from given_for. Raises SettingError."""
    try:
        settings = resolve({**given, ENVIRONMENTS: {}})
        asked_and_skipped(settings)
    except SettingError as error:
        raise SettingError(f"{error} (in the environment {name})") from None
    return {**settings, ENVIRONMENT: name}
