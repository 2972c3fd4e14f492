"""Has torch-mlir write the transformer, and tgdb run it. The result must be eager's."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import torch
from torch_mlir import fx

model, tokens = runpy.run_path(sys.argv[1])["build"](2)
record = f"// tgdb.input %arg0 dense<{tokens.tolist()}> : tensor<2x16xsi64>\n"
for stage in ("raw", "torch"):
    module = fx.export_and_import(model, tokens, output_type=stage)
    Path("model.mlir").write_text(module.operation.get_asm(enable_debug_info=True) + record)
    printed = subprocess.run(
        ["tgdb", "run", "model.mlir", "--json"], check=True, capture_output=True
    )
    values = json.loads(printed.stdout)["outputs"][0]["values"]
    torch.testing.assert_close(torch.tensor(values), model(tokens).flatten())
