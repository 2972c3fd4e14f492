#!/bin/sh
# make-kit.sh TGDB FOLDER: gathers what the tests need on a machine that cannot install anything.
set -eu
tools=${TGDB_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/tgdb/test-tools}
kit=$2

mkdir -p "$kit/bin" "$kit/lib"
cp -R "$tools"/lit* "$kit"
strip -o "$kit/tgdb" "$1"
# Each program brings its libraries and their loader, since the other machine's may be older.
for name in FileCheck jq; do
    program=$(PATH=$PATH:$tools/bin command -v "$name")
    # shellcheck disable=SC2046 # one word for each library
    cp -L "$program" $(ldd "$program" | grep -o '/[^ ]*') "$kit/lib"
    cat >"$kit/bin/$name" <<END
#!/bin/sh
lib=\${0%/*}/../lib
exec "\$lib"/ld-linux* --library-path "\$lib" "\$lib/$name" "\$@"
END
    chmod +x "$kit/bin/$name"
done
# Debian's FileCheck names the large Z3 library, and calls nothing in it.
for library in "$kit"/lib/libz3.so*; do
    [ ! -e "$library" ] || cc -shared -xc /dev/null -o "$library"
done
