#!/bin/sh
# Asks the running service for a sync. Takes the request file, such as conf/input.json.
set -eu
script=$(readlink -f -- "$0" 2>/dev/null || printf '%s' "$0")
home=$(CDPATH= cd -- "$(dirname -- "$script")/.." && pwd)
. "$home/bin/launch.sh"
launch trigger "$@"
