#!/bin/sh
# A torch-mlir-opt whose lowering to linalg fails an assertion, or with HANG set, never ends.
./torch-mlir-opt "$@" 2>&1 >/dev/null | sed '/IR Dump Before.*convert-torch-to-linalg/q' >&2
[ -z "${HANG-}" ] || exec sleep 60
echo "opt: /src/llvm/ADT/SmallVector.h:304: T &at(size_t): Assertion \`idx < size()' failed." >&2
kill -ABRT $$
