#!/bin/sh
# make in the repository, with the program under test as it is. CC=false fails any compile.
exec env -u MAKEFLAGS make --silent -C "$(dirname "$0")/../../../.." CC=false \
    PROGRAM="$(readlink -f "$(command -v tgdb)")" "$@"
