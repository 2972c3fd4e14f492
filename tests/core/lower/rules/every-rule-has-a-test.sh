# shellcheck shell=bash
# The three required rules that fire on everything have no case in which they must not.
# RUN: bash %s %R/tests
set -eu -o pipefail
rules=$(tgdb "$1/inputs/small.tg" --batch -ex 'info rules' | tail -n +2 | tr -s ' ' | cut -d ' ' -f 2)
test -n "$rules"
for rule in $rules; do
    case $rule in
    decompose-OP | build-loops | emit-kernel) ;;
    *) ls "$1/core/lower/rules/$rule.tg" ;;
    esac
done
