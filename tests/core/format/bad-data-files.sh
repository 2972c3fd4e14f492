# shellcheck shell=bash
# RUN: { $PYTHON %S/inputs/arrays.py && bash %s 2>&1; } |& occurs 5 'status 2' | FileCheck %s
# CHECK: truncated.npy{{.*}}truncated
# CHECK: rows.npy{{.*}}f32[2, 3]
# CHECK: it has no tensor "embde"; did you mean "embed"?
# CHECK: ../rows.npy is outside the graph's folder
# CHECK: link.npy is outside the graph's folder
read_as() {
    printf 'tg 1\ninput x: %s\noutput x\n' "$2" >"$1"
    tgdb run "$1"
    echo "status $?"
}

mkdir below
ln -s ../rows.npy below/link.npy
read_as graph.tg 'f32[2, 3] = file("truncated.npy")'
read_as graph.tg 'f32[3, 2] = file("rows.npy")'
read_as graph.tg 'f32[100, 64] = file("model.safetensors", "embde")'
read_as below/graph.tg 'f32[2, 3] = file("../rows.npy")'
read_as below/graph.tg 'f32[2, 3] = file("link.npy")'
