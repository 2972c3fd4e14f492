#!/bin/sh
# usage: deb.sh VERSION FOLDER PROGRAM
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
version=$1 folder=$2 program=$3
command -v dpkg-shlibdeps >/dev/null || fail "a Debian package needs dpkg-dev"

maintainer="${DEBFULLNAME:-The tgdb authors} <${DEBEMAIL:-maintainers@tgdb.example}>"
SOURCE_DATE_EPOCH=$(source_time)
export SOURCE_DATE_EPOCH
tree=$scratch/debian/tgdb
share=$tree/usr/share

follow_debian_layout() {
    mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
    gzip -9n "$share/man/man1/tgdb.1"
    mv "$share/doc/tgdb/LICENSE" "$share/doc/tgdb/copyright"
    ln -s copyright "$share/doc/tgdb/LICENSE"
    gzip -9n <"$scratch/debian/changelog" >"$share/doc/tgdb/changelog.gz"
}

# The extension for gdb reads the program's types, so they stay in the package.
split_debug_information() {
    id=$(readelf --notes "$program" | sed -n 's|^ *Build ID: \(..\)|\1/|p')
    [ -n "$id" ] || fail "$program has no build ID: link it with LDFLAGS=-Wl,--build-id"
    symbols=$tree/usr/lib/debug/.build-id/$id.debug
    mkdir -p "${symbols%/*}"
    objcopy --only-keep-debug "$tree/usr/bin/tgdb" "$symbols"
    chmod 644 "$symbols"
    objcopy --strip-all --remove-section .comment "$tree/usr/bin/tgdb"
}

mkdir -p "$tree/DEBIAN"
printf 'tgdb (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$version" "$version" \
    "$maintainer" "$(date -u -R -d "@$SOURCE_DATE_EPOCH")" >"$scratch/debian/changelog"
{ printf 'Maintainer: %s\n' "$maintainer" && cat scripts/release/debian/control; } >"$scratch/debian/control"
scripts/release/install.sh install "$tree" /usr "$program" >/dev/null
follow_debian_layout
split_debug_information
(cd "$tree" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
(cd "$scratch" && dpkg-shlibdeps "$tree/usr/bin/tgdb" && dpkg-gencontrol -P"$tree")
dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$scratch" >/dev/null
deliver "$scratch"/tgdb_*.deb "$folder"
