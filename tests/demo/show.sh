# shellcheck shell=bash
set -euo pipefail

# Prints a command line as a person would type it, and runs it.
show() {
    printf '\n$ %s\n' "$1" >&2
    eval "$1"
}
