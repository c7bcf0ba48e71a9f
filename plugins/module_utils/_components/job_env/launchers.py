"""The job settings for what reads no profile: a command that runs another with them, and a plain file."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from ..._base.files import read_text
from ..._runtime.changes import HEADER
from .places import written

_SYSTEM_FILES = ("/etc/nccl.conf", "/etc/nvshmem.conf")
# systemd takes these for quoting, and Docker does not.
_READ_DIFFERENTLY = re.compile(r"""\\|^["'\s]|\s$""")


def run_script(prefix: str, programs: str | None) -> str:
    """programs is the environment's bin."""
    path = f'export PATH={shlex.quote(programs)}"${{PATH:+:$PATH}}"\n' if programs else ""
    return f"""#!/bin/sh
{HEADER}refuse() {{ printf 'gpufabric-run: %s\\n' "$1" >&2; exit 2; }}
usage='usage: gpufabric-run [--env NAME] COMMAND...'
environment=default
case ${{1-}} in
-h | --help) echo "$usage"; exit ;;
--env) [ $# -ge 2 ] || refuse "$usage"; environment=$2; shift 2 ;;
--env=*) environment=${{1#*=}}; shift ;;
esac
[ "$environment" = default ] || refuse "this node has no environment $environment; it has: default"
[ "${{1-}}" != -- ] || shift
[ $# -gt 0 ] || refuse "$usage"
. {shlex.quote(str(written(prefix)[0]))}
{path}ulimit -S -l "$(ulimit -H -l)"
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
