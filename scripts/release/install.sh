#!/bin/sh
# usage: install.sh install DESTDIR PREFIX PROGRAM | install.sh uninstall DESTDIR PREFIX
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
action=$1 destdir=$2 prefix=${3%/} program=${4:-}

case $prefix in
\~/*) prefix=$HOME/${prefix#??} ;;
/* | "") ;;
*) fail "PREFIX must be an absolute path, not '$prefix'" ;;
esac
root=$destdir$prefix

# Calls `$1 SOURCE PLACE` for each file that is copied.
each_file() {
    "$1" "$program" bin/tgdb
    "$1" "$scratch/tgdb.1" share/man/man1/tgdb.1
    "$1" scripts/release/completion/tgdb.bash share/bash-completion/completions/tgdb
    "$1" scripts/release/completion/tgdb.zsh share/zsh/site-functions/_tgdb
    "$1" scripts/release/completion/tgdb.fish share/fish/vendor_completions.d/tgdb.fish
    "$1" scripts/tgdb_gdb.py "share/gdb/auto-load$prefix/bin/tgdb-gdb.py"
    find scripts/tgdb_gdb.py scripts/demo scripts/*.lua scripts/*.sh scripts/examples \
        -type f ! -name '*.pyc' | while read -r file; do
        "$1" "$file" "share/tgdb/${file#scripts/}"
    done
    find README.md LICENSE docs lua/tg/init.lua lua/tg/reduce/init.lua -type f | while read -r file; do
        "$1" "$file" "share/doc/tgdb/$file"
    done
}

copy() {
    if [ -x "$1" ]; then mode=755; else mode=644; fi
    install -D -m $mode "$1" "$root/$2"
}

remove() {
    rm -f "$root/$2"
}

if [ "$action" = install ]; then
    scripts/release/manual.sh "$program" "$prefix" >"$scratch/tgdb.1"
    each_file copy
    ln -sfn ../../tgdb "$root/share/doc/tgdb/scripts" # where the docs' links point
    echo "Installed $root/bin/tgdb"
else
    each_file remove
    rm -f "$root/share/doc/tgdb/scripts"
    for folder in "$root/share/tgdb" "$root/share/doc/tgdb"; do
        [ ! -d "$folder" ] || find "$folder" -depth -type d -empty -delete
    done
fi
