#!/bin/sh
# Links the installed torch-mlir-opt, which need not be on the path, into this folder.
package=$("$TGDB_PYTHON" -c 'import torch_mlir; print(torch_mlir.__path__[0])')
ln -s "$package/_mlir_libs/torch-mlir-opt" .
