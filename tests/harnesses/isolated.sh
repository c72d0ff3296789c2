#!/bin/sh
# isolated.sh COMMAND...: run it with no network but the loopback address. What it leaves running ends with it.
set -eu
for program in unshare ip tmux; do
    command -v $program > /dev/null || { echo "The real harnesses need $program on PATH. See docs/contributing.md." >&2; exit 1; }
done
# The shell stays as process 1, which collects the processes that a harness leaves behind.
exec unshare --map-root-user --net --pid --mount-proc --kill-child sh -c 'ip link set lo up && "$@"; exit $?' sh "$@"
