"""Whose files may become code that root, or another user, runs."""

from __future__ import annotations

from ...module_utils._base.owner import Owner
from .._config.settings import words
from .._model.node import Target
from .._model.refusals import Conflict


def is_trusted(target: Target, owner: Owner | None, for_environment: bool = True) -> bool:
    """owner is None for root. The environment's owner is trusted only with what goes into that environment."""
    if not owner:
        return True
    uids = [target.observation["login_uid"], target.python["uid"] if target.python and for_environment else None]
    named = words(target.settings["gpufabric_trusted_users"])
    return owner["uid"] in uids or str(owner["uid"]) in named or owner["name"].lower() in named


def require_trusted(target: Target, path: str, owner: Owner | None, for_environment: bool = True) -> None:
    if owner and not is_trusted(target, owner, for_environment):
        raise Conflict(
            "owner_untrusted",
            f"the user {owner['name']} could change {path}, and so choose code that others run",
            f"it, or a folder or link on the way to it, belongs to uid {owner['uid']}",
            "Use a copy that only root can change, or name that user in gpufabric_trusted_users.",
        )
