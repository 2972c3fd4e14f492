# What a RUN line can call besides programs. $1 is a file that gets the complaints of checks, and
# all that is piped into one, so that no report of a sanitizer is swallowed.
checked=$1
shift

# exits STATUS COMMAND...: the command ends with exactly that status.
exits() {
    "${@:2}"
    local status=$?
    [ "$status" -eq "$1" ] || complain "$2 exited with $status, not $1"
}

# stderr_last COMMAND...: prints the command's standard output, and then its standard error.
stderr_last() {
    local errors status
    { errors=$("$@" 2>&1 >&3 3>&-); } 3>&1
    status=$?
    printf '%s\n' "$errors"
    return "$status"
}

FileCheck() {
    tee -a "$checked" | command FileCheck --strict-whitespace "$@"
}

# json CONDITION...: the input is one JSON value, of which each jq condition is true. A key that is
# absent does not pass for null. The input is passed on.
json() {
    local input condition
    input=$(cat)
    printf '%s\n' "$input"
    for condition in "$@"; do
        if [[ $condition == *' == null' ]]; then
            condition="$condition and (path(${condition% == null}) as \$key | any(paths; . == \$key))"
        fi
        [ "$(jq --slurp "length == 1 and (.[0] | $condition) == true" <<<"$input")" = true ] ||
            complain "not true: $condition" || return
    done
}

# occurs COUNT [GREP-FLAG...] PATTERN: the input has exactly so many matches. It is passed on.
occurs() {
    local input count
    input=$(tee -a "$checked" | tr '\0' '\1')
    printf '%s\n' "$input"
    count=$({ LC_ALL=C.UTF-8 grep -ao "${@:2}" <<<"$input" || [ $? -eq 1 ]; } | wc -l) || return
    [ "$count" -eq "$1" ] || complain "found $count times, not $1: ${*:2}"
}

# Fails the test, even from a loop or a pipe that loses the status.
complain() {
    echo "check failed: $1" >>"$checked"
    return 1
}
