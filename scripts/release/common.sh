# shellcheck shell=sh
# What the scripts here share. They run at the top of the source tree, and get a folder $scratch.
set -eu
umask 022
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

is_checkout() {
    [ -e .git ] && git rev-parse HEAD >/dev/null 2>&1
}

# The time of the last commit, which every file of a tarball bears.
source_time() {
    if [ -n "${SOURCE_DATE_EPOCH:-}" ]; then
        echo "$SOURCE_DATE_EPOCH"
    elif is_checkout; then
        git log -1 --format=%ct
    else
        date -r Makefile +%s
    fi
}

# deliver FILE FOLDER: no half-written package ever has its final name.
deliver() {
    mkdir -p "$2"
    cp "$1" "$2/${1##*/}.part"
    mv "$2/${1##*/}.part" "$2/${1##*/}"
    echo "$2/${1##*/}"
}
