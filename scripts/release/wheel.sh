#!/bin/sh
# usage: wheel.sh FOLDER
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
python=${TGDB_PYTHON:-python3}

# With a setuptools that builds wheels by itself, pip has nothing to download.
offline=
if "$python" -c 'import setuptools.command.bdist_wheel' 2>/dev/null; then
    offline=--no-build-isolation
fi

# From a copy, since setuptools leaves files behind, and would pack stale ones.
mkdir "$scratch/source"
(cd scripts/python && cp -RL pyproject.toml LICENSE tgdb "$scratch/source")
SOURCE_DATE_EPOCH=$(source_time) "$python" -m pip wheel --quiet --disable-pip-version-check \
    --no-deps $offline --wheel-dir "$scratch" "$scratch/source"
deliver "$scratch"/tgdb-*.whl "$1"
