#!/bin/sh
# install.sh FOLDER: install each harness from its maker's package into FOLDER/NAME. What is there already is kept.
# These are the versions that passed. With LATEST=1, the newest are installed in their place.
set -eu
folder=$1

need() {
    command -v "$1" > /dev/null || { echo "The real harnesses need $1 on PATH. See docs/contributing.md." >&2; exit 1; }
}
need npm
need uv
# An older Node or Python gets an older harness, or one that cannot start, and the installers do not fail.
node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' ||
    { echo "The real harnesses need Node 22 or later, and this is $(node --version)." >&2; exit 1; }

from_npm() {
    version=$3
    [ -z "${LATEST:-}" ] || version=latest
    grep -qs "\"version\": \"$version\"" "$folder/$1/node_modules/$2/package.json" ||
        npm install --prefix "$folder/$1" --no-audit --no-fund --loglevel error "$2@$version"
}
mkdir -p "$folder"
from_npm claude-code @anthropic-ai/claude-code 2.1.358
from_npm codex @openai/codex 0.177.3
from_npm gemini-cli @google/gemini-cli 0.72.0
# The harnesses run with a PATH of their own, so they are given the Node that they were installed with.
mkdir -p "$folder/bin"
ln -sf "$(node -p process.execPath)" "$folder/bin/node"

[ -x "$folder/deepagents/bin/python" ] || uv venv --quiet --python 3.14 "$folder/deepagents"
if [ -n "${LATEST:-}" ]; then
    uv pip install --quiet --python "$folder/deepagents/bin/python" --compile-bytecode --upgrade deepagents-code
else
    uv pip install --quiet --python "$folder/deepagents/bin/python" --compile-bytecode deepagents-code==0.2.2
fi
