"""The text of the two scripts in Denodo's manual, for an installation that is not a clone."""

import shlex
import sys

_SCRIPTS = {
    "denodo-purview-governance-bridge": ("serve", "Starts the HTTPS service."),
    "denodo-purview-synchronize-governance-bridge": ("trigger", "Asks the running service for a sync."),
}
_SHELL = """\
#!/bin/sh
# {summary}
set -eu
script=$(readlink -f -- "$0" 2>/dev/null || printf '%s' "$0")
settings=$(dirname -- "$script")/../conf/application.properties
for argument do
    shift
    case $argument in
        # The key goes into the environment, where other users cannot read it in the process list.
        -DDENODO_EXPORT_ENCRYPTION_PASSWORD=*) export DENODO_EXPORT_ENCRYPTION_PASSWORD="${{argument#*=}}" ;;
        *) set -- "$@" "$argument" ;;
    esac
done
python={python}
[ -x "$python" ] || exec denodo-purview-bridge {command} --config "$settings" "$@"
exec "$python" -P -m bridge {command} --config "$settings" "$@"
"""
_BATCH = """\
@echo off
rem {summary}
setlocal
set BRIDGE=denodo-purview-bridge
if exist "{python}" set BRIDGE="{python}" -P -m bridge
%BRIDGE% {command} --config "%~dp0..\\conf\\application.properties" %*
exit /b %ERRORLEVEL%
""".replace("\n", "\r\n")


def scripts() -> dict[str, str]:
    """By file name. They run the installation that wrote them or, if that is gone, the one on PATH."""
    texts = {}
    for name, (command, summary) in _SCRIPTS.items():
        texts[f"{name}.sh"] = _SHELL.format(command=command, summary=summary, python=shlex.quote(sys.executable))
        texts[f"{name}.bat"] = _BATCH.format(command=command, summary=summary, python=sys.executable.replace("%", "%%"))
    return texts
