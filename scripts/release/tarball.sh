#!/bin/sh
# usage: tarball.sh VERSION FOLDER
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
name=tgdb-$1

source_files() {
    if is_checkout; then
        git ls-files -z
    else
        find . -mindepth 1 \( -name build -o -name __pycache__ -o -name '.*_cache' \
            -o -name '*.egg-info' -o -name .git \) -prune -o ! -type d -printf '%P\0'
    fi
}

source_files | LC_ALL=C sort -z >"$scratch/files"
tar --create --file "$scratch/$name.tar" --null --files-from "$scratch/files" \
    --transform "s|^|$name/|S" --owner 0 --group 0 --numeric-owner --mode u=rwX,go=rX \
    --mtime "@$(source_time)"
gzip -9n "$scratch/$name.tar"
deliver "$scratch/$name.tar.gz" "$2"
