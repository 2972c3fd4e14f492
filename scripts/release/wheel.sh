#!/bin/sh
# usage: wheel.sh FOLDER [PROGRAM]
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
python=${TGDB_PYTHON:-python3}

# With a program that is built already, pip has nothing to download.
offline=
if [ $# -gt 1 ]; then
    export TGDB_PROGRAM="$2"
    offline=--no-build-isolation
fi

# From a copy, since setuptools leaves files behind.
mkdir "$scratch/source"
cp -R Makefile LICENSE core lua repl scripts tests "$scratch/source"
SOURCE_DATE_EPOCH=$(source_time) "$python" -m pip wheel --quiet --disable-pip-version-check \
    --no-deps $offline --wheel-dir "$scratch" "$scratch/source/scripts/python"
deliver "$scratch"/tgdb-*.whl "$1"
