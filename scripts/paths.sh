# shellcheck shell=bash disable=SC2034
# Where the scripts keep things. Source this file.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/crosskern
toolchain=$cache/toolchain
lint_tools=$cache/lint
slang=$cache/slang
venv=$cache/venv
