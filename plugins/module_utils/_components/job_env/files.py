"""The files that give jobs this node's environment and unlimited locked memory."""

from __future__ import annotations

import shlex

from ..._base.files import trusted_folder
from ..._probes.peers import probe_peers
from ..._runtime.changes import HEADER, Changes
from ..._runtime.context import Context
from ..._runtime.records import ModuleResult
from .launchers import plain_text, run_script
from .places import LIMITS, PROFILE, written, written_for_environment
from .scripts import environment_text, named_environment_text, prolog_text


def ensure_job_env(
    context: Context,
    variables: dict[str, str | None],
    paths: dict[str, list[str]],
    compat: dict[str, str] | None,
    programs: str | None = None,
    several: bool = False,
) -> ModuleResult:
    """With several, the node has named environments, and its own settings are those that they have in common."""
    changes = Changes(context)
    if not context.check_mode:
        trusted_folder(context.home)
    if compat and _probe_needs(compat):
        paths = {**paths, "LD_LIBRARY_PATH": [compat["compat_dir"], *paths.get("LD_LIBRARY_PATH", [])]}
    if context.environment:
        environment, plain, pointer = written_for_environment(context.home)
        changes.write(environment, named_environment_text(context.prefix, variables, paths))
        changes.write(plain, plain_text(variables))
        changes.write(pointer, f"{HEADER}{programs or ''}\n")
        return changes.result()
    environment, prolog, runner, plain = written(context.prefix)[:4]
    source = shlex.quote(str(environment))
    changes.write(environment, environment_text(variables, paths))
    changes.write(prolog, prolog_text(source, [*variables, *paths]), 0o755)
    changes.write(runner, run_script(context.prefix, programs, several), 0o755)
    changes.write(plain, plain_text(variables))
    changes.write(PROFILE, f"{HEADER}[ ! -r {source} ] || . {source}\n")
    changes.write(LIMITS, f"{HEADER}* - memlock unlimited\nroot - memlock unlimited\n")  # * leaves root out
    return changes.result()


def _probe_needs(compat: dict[str, str]) -> bool:
    """Where they do not help, the compat libraries break CUDA."""
    result = probe_peers(move_data=False, compat_dir=compat["compat_dir"], toolkit_version=compat["toolkit_version"])
    return bool(result["compat"] and result["compat"]["used"]) and result["driver"]["status"] == "ok"
