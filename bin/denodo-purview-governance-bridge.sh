#!/bin/sh
# Starts the HTTPS service. Takes -DDENODO_EXPORT_ENCRYPTION_PASSWORD=KEY, and any option of the serve command.
set -eu
script=$(readlink -f -- "$0" 2>/dev/null || printf '%s' "$0")
home=$(CDPATH= cd -- "$(dirname -- "$script")/.." && pwd)
. "$home/bin/launch.sh"
launch serve "$@"
