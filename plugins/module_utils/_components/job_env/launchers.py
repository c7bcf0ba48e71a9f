"""The job settings for what reads no profile: a command that runs another with them, and a plain file."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from ..._base import homes
from ..._base.files import read_text
from ..._runtime.changes import HEADER
from .places import written

_SYSTEM_FILES = ("/etc/nccl.conf", "/etc/nvshmem.conf")
# systemd takes these for quoting, and Docker does not.
_READ_DIFFERENTLY = re.compile(r"""\\|^["'\s]|\s$""")


def run_script(prefix: str, programs: str | None, several: bool = False) -> str:
    """programs is the bin of the environment without a name. With several, there is no such environment."""
    return f"""#!/bin/sh
{HEADER}refuse() {{ printf 'gpufabric-run: %s\\n' "$1" >&2; exit 2; }}
usage='usage: gpufabric-run [--env NAME] COMMAND...'
_homes={shlex.quote(f"{prefix}/{homes.FOLDER}")} _chosen=
case ${{1-}} in
-h | --help) echo "$usage"; exit ;;
--env) [ $# -ge 2 ] || refuse "$usage"; _chosen=$2; shift 2 ;;
--env=*) _chosen=${{1#*=}}; shift ;;
esac
[ "${{1-}}" != -- ] || shift
[ $# -gt 0 ] || refuse "$usage"
_known={"" if several else homes.DEFAULT} _of_command= _active=
for _file in "$_homes"/*/programs; do
  [ -r "$_file" ] || continue
  _name=${{_file%/*}} && _name=${{_name##*/}} && _known="${{_known:+$_known, }}$_name" && _bin=$(sed -n '$p' "$_file")
  [ "$_bin" != "${{1%/*}}" ] || _of_command=$_name
  [ "$_bin" != "${{VIRTUAL_ENV:-${{CONDA_PREFIX:-none}}}}/bin" ] || _active=$_name
done
_chosen=${{_chosen:-${{_of_command:-${{_active:-{"" if several else homes.DEFAULT}}}}}}}
case $_chosen:$_known in
:*,*) refuse "this node has several environments; name one with --env: $_known" ;;
:*) _chosen=${{_known:-{homes.DEFAULT}}} ;;
esac
if [ "$_chosen" = {homes.DEFAULT} ]; then
  _settings={shlex.quote(str(written(prefix)[0]))} _bin={shlex.quote(programs or "")}
else
  [ "$_chosen" = "${{_chosen#*/}}" ] && [ -r "$_homes/$_chosen/programs" ] ||
    refuse "this node has no environment $_chosen; it has: $_known"
  _settings=$_homes/$_chosen/env.sh _bin=$(sed -n '$p' "$_homes/$_chosen/programs")
fi
. "$_settings"
[ -z "$_bin" ] || export PATH="$_bin${{PATH:+:$PATH}}"
ulimit -S -l "$(ulimit -H -l)"
exec "$@"
"""


def plain_text(variables: dict[str, str | None]) -> str:
    """For systemd's EnvironmentFile and docker --env-file. Neither can add to a search path, so those are not in it."""
    lines, fixed = [HEADER], "\n".join(read_text(Path(path)) or "" for path in _SYSTEM_FILES)
    for name, value in variables.items():
        if value is None or re.search(rf"(?m)^\s*{name}=", fixed):
            continue
        if _READ_DIFFERENTLY.search(value):
            lines.append(f"# {name} is left out, since systemd and Docker would read its value differently.\n")
        else:
            lines.append(f"{name}={value}\n")
    return "".join(lines)
