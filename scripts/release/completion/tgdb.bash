# Completion for bash. The program knows the words, and bash finds the files.
# shellcheck shell=bash

_tgdb() {
    local line=${COMP_LINE:0:COMP_POINT} candidate
    # Bash replaces only what follows the last = or : of the word.
    local word=${line##*[[:space:]]}
    local kept=${word%"$2"}
    COMPREPLY=()
    while IFS= read -r candidate; do
        if [[ $candidate == '<files>' ]]; then
            compopt -o default 2>/dev/null
        else
            COMPREPLY+=("${candidate#"$kept"}")
        fi
    done < <("${1/#\~\//$HOME/}" --complete "$line" 2>/dev/null)
    if [[ ${COMPREPLY[*]} == *: ]]; then
        compopt -o nospace 2>/dev/null
    fi
}

complete -F _tgdb tgdb
