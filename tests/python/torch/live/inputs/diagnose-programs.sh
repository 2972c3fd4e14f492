#!/bin/bash
# Holds `diagnose` to the rows of programs/expected.tsv, or to those of the programs that are named.
# Each leaves NAME.json and the folder NAME in the working folder.
programs=$(dirname "$0")/programs
python=${TGDB_PYTHON:-python3}
# The planted faults are not in the keys of these caches.
export TORCHINDUCTOR_FX_GRAPH_CACHE=0 TORCHINDUCTOR_AUTOGRAD_CACHE=0

# shellcheck disable=SC2016 # the variables are jq's
as_expected='def is($want): $want == "-" or tostring == $want;
    .verdict == $verdict and (.call | is($call)) and (.phase | is($phase))
    and .function and .source and has("rank") and .verified
    and ($blame == "-" or ("\(.pass) \(.rule) \(.guilty)" | contains($blame)))'

check_row() {
    local name=${1//.py/} words status site
    name=${name// /-}
    read -ra words <<<"$1"
    tgdb diagnose "$programs/${words[0]}" -o "$name" --json -- "${words[@]:1}" >"$name.json" 2>"$name.log"
    status=$?
    if [ "$2" = fine ]; then
        return $status
    fi
    site=$(jq -r '"the \(.phase) pass of call \(.call) of "' "$name.json")
    [ $status = 1 ] &&
        jq -e --arg verdict "$2" --arg call "$3" --arg phase "$4" --arg blame "$5" "$as_expected" "$name.json" >/dev/null &&
        grep -q "$site" "$name/report.md" && grep -q "$site" "$name/report.html" &&
        ! grep -rqF "$programs" "$name" &&
        TORCHDYNAMO_DISABLE=1 "$python" "$name/repro.py" >>"$name.log" 2>&1
}

passed=0 failed=0
while IFS=$'\t' read -ra row; do
    if [ $# -gt 0 ] && [[ " $* " != *" ${row[0]%%.py*} "* ]]; then
        continue
    elif check_row "${row[@]}" </dev/null; then
        passed=$((passed + 1))
        echo "holds: ${row[0]}"
    else
        failed=$((failed + 1))
        echo "FAILS: ${row[0]}"
    fi
done < <(tail -n +2 "$programs/expected.tsv")
echo "$passed passed, $failed failed, 0 skipped"
[ $failed = 0 ] && [ $passed -gt 0 ]
