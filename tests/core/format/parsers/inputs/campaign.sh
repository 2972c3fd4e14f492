#!/bin/bash
# Fuzzes each named parser for so long, from a corpus that is kept in FOLDER. Findings go there too.
#   campaign.sh TGDB FUZZER FOLDER SECONDS PARSER...
set -eu
tgdb=$(realpath "$1") fuzzer=$(realpath "$2") seconds=$4
tests=$(realpath "$(dirname "$0")/../../../..")
mkdir -p "$3" && cd "$3"
shift 4

seed() {
    mkdir tg mlir expression npy safetensors
    find "$tests" "$tests/../scripts" -name '*.tg' -size -4k | while read -r file; do
        grep -v '^#\|^expect' "$file" >"tg/$(md5sum <"$file" | cut -c1-12)" || true
    done
    cp "$tests/core/format/inputs/"*.tg tg
    cp "$tests"/core/format/mlir/inputs/*.mlir "$tests/core/format/mlir/inputs/log.txt" mlir
    "$tgdb" lua "$tests/core/format/mlir/inputs/round_trip.lua" mlir 1 300 >/dev/null
    for file in mlir/*.mlir; do "$tgdb" import "$file" -o "tg/$(basename "$file" .mlir)" >/dev/null 2>&1; done
    find tg mlir -type f -size +2k ! -name module.mlir -delete
    echo 'amax(abs(x[0, 1:3] - y[..., ::2].t)) >= 2 // -1' >expression/indexed
    echo 'where(b, x[none, i], complex(1, 2j) * sum(x, [0], keepdim=true))' >expression/called
    python3 "$tests/core/format/parsers/inputs/data_files.py"
    { "$tgdb" ops | tr -s ' ' '\n'; grep -ho 'torch\.[a-z_.A-Z]*' mlir/*; } | sort -u | sed '/^$/d; s/.*/"&"/' >words
    printf '"%s"\n' 9223372036854775807 4294967296 1000000000 >>words
}

# Its reader and its writer need JAX.
seed_stablehlo() {
    mkdir stablehlo
    cp "$tests"/python/stablehlo/inputs/*.mlir stablehlo
    find tg -name '[0-9a-f]*' | sort | sed 's|tg/\(.*\)|export & -o stablehlo/\1.stablehlo.mlir|' | "$tgdb" >/dev/null 2>&1 || true
}

under_libfuzzer() {
    longest=$([ "$1" = mlir ] && echo 3072 || echo 2048)
    PARSER=$1 "$fuzzer" "$1" -dict=words -max_len="$longest" -len_control=0 -timeout=20 -rss_limit_mb=4096 \
        -max_total_time="$seconds" -artifact_prefix="$1-" >"$1.log" 2>&1 ||
        { tail -n 60 "$1.log" >&2 && exit 1; }
    tail -n 1 "$1.log"
}

[ -d tg ] || seed
for parser in "$@"; do
    case $parser in
    recording) # its reader is in Lua
        outcome=$(python3 "$tests/lua/runs/inputs/mutate.py" "$tgdb" "$tests/releases/2.0/inputs/saved-scaled" "$seconds")
        ;;
    stablehlo) # its reader is in Python
        [ -d stablehlo ] || seed_stablehlo
        outcome=$("$tgdb" lua "$tests/python/stablehlo/inputs/mutate.lua" "$seconds" stablehlo/*)
        ;;
    *) outcome=$(under_libfuzzer "$parser") ;;
    esac
    echo "$parser: $outcome"
done
