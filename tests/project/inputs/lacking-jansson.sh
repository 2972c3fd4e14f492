# shellcheck shell=sh
# Fills ./bin with a system that has all but Jansson. Its apt-get only records what it is asked.
mkdir bin
for tool in cat cut dirname env sort tr; do
    ln -s "$(command -v $tool)" bin
done
stub() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}
stub id 'echo 0'
stub cc 'cat'
stub make 'exit 0'
stub pkg-config 'case "$*" in *jansson*) test -e installed ;; esac'
stub apt-get 'echo "$*" >>asked; case "$*" in install*) : >installed ;; esac'
