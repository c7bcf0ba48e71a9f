"""Which tests there are, and which of them the settings ask for."""

from __future__ import annotations

import re
from typing import Literal, TypedDict

from ....module_utils._base.secrets import MASK
from ..._components.registry import COMPONENTS
from ..._config.settings import ENVIRONMENT, ENVIRONMENTS, SettingError, Settings, check_ranges, known_words
from ..._model.proof import RDMA

PREFIX = "gpufabric_prove_"
# In the order in which they run: a fault is named by the simplest test that shows it.
TESTS = ("gpu", RDMA, "gloo", "nccl", *(name for name, one in COMPONENTS.items() if one.has_rank_tests))
RANGES = {
    "ranks_per_node": (1, 64),
    "timeout": (5, 3600),
    "port": (1024, 65535),
    "like_fraction": (0, 1),
    "link_fraction": (0, 1),
    "slurm_wait": (1, 86400),
}


class Options(TypedDict):
    """Of the settings that begin with gpufabric_prove_, those that hold for a whole group."""

    launcher: Literal["ansible", "slurm"]
    timeout: int
    port: int
    like_fraction: float
    link_fraction: float
    slurm_wait: int
    slurm_options: list[str]


def check_settings(settings: Settings) -> None:
    """Raises SettingError."""
    asked_tests(settings)
    check_ranges(PREFIX, RANGES, settings)
    for name, value in settings[f"{PREFIX}env"].items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not isinstance(value, str | int | float):
            raise SettingError(f"{PREFIX}env has {name!r}; a name must be a shell variable's, and its value text")
        if "\0" in str(value) or MASK in str(value):
            raise SettingError(f"{PREFIX}env has a token or a NUL in {name}, which cannot be passed on")
    if odd := [word for word in settings[f"{PREFIX}slurm_options"] if not re.fullmatch(r"--\w[\w-]*(=.*)?", word)]:
        raise SettingError(f"{PREFIX}slurm_options has {odd[0]!r}; write each option as --name=value")


def asked_tests(settings: Settings) -> list[str]:
    """The tests that are named, and `auto` if it is."""
    asked = known_words(f"{PREFIX}tests", settings[f"{PREFIX}tests"], ["auto", "none", *TESTS])
    if "none" in asked and set(asked) != {"none"}:
        raise SettingError(f"{PREFIX}tests has none beside other tests; give one or the other")
    return [name for name in ("auto", *TESTS) if name in asked]


def own_tests(names: list[str], settings: Settings) -> list[str]:
    """Where there are named environments, the node tests its rails, and each of them the rest."""
    if settings[ENVIRONMENTS] or ENVIRONMENT in settings:
        return [name for name in names if (name == RDMA) != (ENVIRONMENT in settings)]
    return names


def options_of(settings: Settings) -> Options:
    return Options(
        launcher=settings[f"{PREFIX}launcher"],
        timeout=settings[f"{PREFIX}timeout"],
        port=settings[f"{PREFIX}port"],
        like_fraction=settings[f"{PREFIX}like_fraction"],
        link_fraction=settings[f"{PREFIX}link_fraction"],
        slurm_wait=settings[f"{PREFIX}slurm_wait"],
        slurm_options=settings[f"{PREFIX}slurm_options"],
    )


def subject_of(label: str) -> str:
    """As the list of what was not tested names it."""
    return "RDMA traffic between nodes" if label == RDMA else f"{label} with real ranks"
