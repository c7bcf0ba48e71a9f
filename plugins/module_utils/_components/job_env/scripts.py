"""What env.sh and Slurm's task prolog say."""

from __future__ import annotations

import re
import shlex

from ..._base import homes
from ..._runtime.changes import HEADER

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_MARK = "GPUFABRIC_SET_"
# The libraries' own settings files, by the start of the names that they take.
_SETTINGS_FILES = {
    "NCCL_": '/etc/nccl.conf "${HOME-}/.nccl.conf" "${NCCL_CONF_FILE:-/dev/null}"',
    "NVSHMEM_(?!DIR$)": '/etc/nvshmem.conf "${HOME-}/.nvshmem.conf" "${NVSHMEM_CONF_FILE:-/dev/null}"',
}

# With both, NVSHMEM ignores the second.
_RIVALS = {"NVSHMEM_HCA_LIST": "NVSHMEM_HCA_PE_MAPPING"}


def environment_text(variables: dict[str, str | None], paths: dict[str, list[str]]) -> str:
    """A value that the user set stays. None means that this node has no value."""
    lines = [HEADER, f"# {_MARK}* tell our values from the user's: launchers carry another node's values here.\n"]
    for name, value in variables.items():
        lines.append(f'[ "${{{name}-a}}" != "${{{_MARK}{name}-b}}" ] || unset {name} {_MARK}{name}\n')
        if value is not None:
            names = list(filter(None, (name, _RIVALS.get(name))))
            taken = [f'[ -n "${{{other}+set}}" ]' for other in names]
            for files in (files for start, files in _SETTINGS_FILES.items() if re.match(start, name)):
                taken += [f"grep -qs '^[[:space:]]*{other}=' {files}" for other in names]
            lines.append(
                f"{' || '.join(taken)} || export {name}={shlex.quote(value)} {_MARK}{name}={shlex.quote(value)}\n"
            )
    for name, folders in paths.items():
        for folder in map(shlex.quote, folders):
            append = f'export {name}="${{{name}:+${name}:}}"{folder}'
            lines.append(f'case ":${{{name}-}}:" in *:{folder}:*) ;; *) {append} ;; esac\n')
    return "".join(lines)


def named_environment_text(prefix: str, variables: dict[str, str | None], paths: dict[str, list[str]]) -> str:
    """It first takes back what the login, or another environment, has got from us."""
    ours = shlex.quote(prefix)
    return f"""{HEADER}for _name in $(env | sed -n 's/^{_MARK}\\([A-Za-z_][A-Za-z0-9_]*\\)=.*/\\1/p'); do
  eval "[ \\"\\${{$_name-a}}\\" != \\"\\${{{_MARK}$_name-b}}\\" ] || unset $_name {_MARK}$_name"
done
for _name in CMAKE_PREFIX_PATH LD_LIBRARY_PATH; do
  eval "_rest=\\${{$_name:+\\$$_name:}} _kept="
  while [ -n "$_rest" ]; do
    _folder=${{_rest%%:*}} _rest=${{_rest#*:}}
    case $_folder in
    {ours}/nvshmem/current* | {ours}/{homes.FOLDER}/*/nvshmem/current*) ;;
    *) _kept=$_kept$_folder: ;;
    esac
  done
  if [ -n "$_kept" ]; then export "$_name=${{_kept%:}}"; else unset "$_name"; fi
done
unset _name _rest _kept _folder
{environment_text(variables, paths)[len(HEADER) :]}"""


def prolog_text(source: str, names: list[str]) -> str:
    """Slurm reads lines of `export NAME=value` and `unset NAME` from a task prolog."""
    lines = [f"#!/bin/sh\n{HEADER}[ -r {source} ] || exit 0\n. {source}\n"]
    for name in (*names, *(_MARK + name for name in names)):
        lines.append(
            f'if [ -n "${{{name}+set}}" ]; then printf "export {name}=%s\\n" "${name}"; else echo "unset {name}"; fi\n'
        )
    return "".join(lines)
