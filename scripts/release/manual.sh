#!/bin/sh
# usage: manual.sh PROGRAM PREFIX
# Prints the man page: tgdb.1.in, with the program's own lists in place of the lines like @FLAGS@.
# shellcheck source=scripts/release/common.sh
. scripts/release/common.sh
program=$1 prefix=$2

ask() {
    "$program" -nx --batch -ex "$1"
}

# shellcheck disable=SC2016 # the backquotes are those of the help
escaped() {
    sed 's/\\/\\e/g; s/-/\\-/g; s/`\([^`]*\)`/\\fB\1\\fR/g; s/^[.'\'']/\\\&&/'
}

# Reads the output of `help COMMAND`, for any number of commands.
command_entries() {
    escaped | awk '
        /^[^ ]/ { name = $1; print ".TP\n\\fB" name "\\fR" substr($0, length(name) + 1); next }
        sub(/^ *for example: /, "") { print ".br\nFor example: \\fB" $0 "\\fR"; next }
        { sub(/^ */, "\\\\\\&"); print }'
}

describe_commands() {
    sed 's/^/help /' "$1" >"$scratch/asked"
    "$program" -nx --batch -x "$scratch/asked" | command_entries
}

help_section() {
    "$program" --help | sed -n "/^$1:/,/^\$/s/^  //p"
}

# A flag's value follows it after one space.
flag_entries() {
    help_section flags | escaped |
        sed -E 's/^([^ ]+)( [^ ]+)? +/.TP\n\\fB\1\\fI\2\\fR\n\\\&/'
}

target_entries() {
    ask target | sed -n 's/^[ *] *//p' | escaped | sed -E 's/^([^ ]+) +/.TP\n.B \1\n\\\&/'
}

version=$("$program" --version)
day=$(date -u -d "@$(source_time)" +%F)
help_section commands | cut -d ' ' -f 1 >"$scratch/shell"
ask help | awk '{ print $1 }' | grep -vxFf "$scratch/shell" >"$scratch/prompt"

while IFS= read -r line; do
    case $line in
    @TITLE@) printf '.TH TGDB 1 %s "%s"\n.ds prefix "%s\n' "$day" "$version" "$(echo "$prefix" | escaped)" ;;
    @COMMANDS@) describe_commands "$scratch/shell" ;;
    @PROMPT@) describe_commands "$scratch/prompt" ;;
    @FLAGS@) flag_entries ;;
    @TARGETS@) target_entries ;;
    *) printf '%s\n' "$line" ;;
    esac
done <scripts/release/tgdb.1.in
