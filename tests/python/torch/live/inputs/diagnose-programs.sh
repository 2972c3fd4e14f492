#!/bin/bash
# Holds `diagnose` to the rows of the expected.tsv in programs/, features/ and reports/, or to those of the programs that
# are named. Each leaves NAME.json and the folder NAME in the working folder. A row for another PyTorch is skipped.
# If CACHES names a folder, each row has its own Inductor cache there: planted faults are not in a cache's keys.
inputs=$(dirname "$0")
python=${TGDB_PYTHON:-python3}
version=$("$python" -c 'import torch; print(*torch.__version__.split(".")[:2], sep=".")') || exit

# shellcheck disable=SC2016 # the variables are jq's
as_expected='def is($want): $want == "-" or (tostring as $got | $want | split(" or ") | index($got));
    (.verdict | is($verdict)) and (.call | is($call)) and (.phase | is($phase))
    and .function and .source and has("rank") and .verified
    and ($blame == "-" or ("\(.pass) \(.rule) \(.guilty) \(.op)" | contains($blame)))'

check_row() {
    local name=${1//.py/} words status site strict=()
    name=${name// /-}
    read -ra words <<<"$1"
    [ -n "$CACHES" ] && export TORCHINDUCTOR_CACHE_DIR=$CACHES/$name
    [ "$2" = precision ] && strict=(--strict)
    tgdb diagnose "$programs/${words[0]}" -o "$name" "${strict[@]}" --json -- "${words[@]:1}" >"$name.json" 2>"$name.log"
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

passed=0 failed=0 skipped=0
for programs in "$inputs"/{programs,features,reports}; do
    while IFS=$'\t' read -ra row; do
        if [ $# -gt 0 ] && [[ " $* " != *" ${row[0]%%.py*} "* ]]; then
            continue
        elif [ "${row[5]:-2.16}" != "$version" ]; then
            skipped=$((skipped + 1))
            echo "skipped: ${row[0]}, which is for PyTorch ${row[5]:-2.16}"
        elif check_row "${row[@]}" </dev/null; then
            passed=$((passed + 1))
            echo "holds: ${row[0]}"
        else
            failed=$((failed + 1))
            echo "FAILS: ${row[0]}"
        fi
    done < <(tail -n +2 "$programs/expected.tsv")
done
echo "$passed passed, $failed failed, $skipped skipped"
[ $failed = 0 ] && [ $passed -gt 0 ]
