"""Has PyTorch write its dumps of model.py, and records what each gives: NAME.py and NAME.json."""

import json
import runpy
from pathlib import Path

import torch
from functorch.compile import make_boxed_func
from model import Model
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.debug_utils import InputReader
from torch._dynamo.repro import after_aot, after_dynamo
from torch._inductor.decomposition import select_decomp_table
from torch.fx.experimental.proxy_tensor import make_fx


def record(name, results):
    kept = [None if x is None else torch.as_tensor(x).flatten().tolist() for x in results]
    Path(f"{name}.json").write_text(json.dumps(kept))


def record_dump(name):
    dump, reader = runpy.run_path(f"{name}.py"), InputReader("checkpoints")
    dump["load_args"](reader)
    with torch.no_grad():
        record(name, dump["mod"](*reader.args))


def dumping(name):
    def compiler(module, examples):
        def run(*inputs):
            symbolic = [x if torch.is_tensor(x) else e for x, e in zip(inputs, examples)]
            with Path(f"{name}.py").open("w") as file:
                after_aot.save_graph_repro(
                    file, module, symbolic, "inductor", save_dir="checkpoints"
                )
            return module(*inputs)

        return make_boxed_func(run)

    return compiler


def dynamo_dumping(module, examples):
    text = after_dynamo.generate_dynamo_fx_repro_string(
        module, examples, "inductor", save_dir="checkpoints"
    )
    Path("dynamo.py").write_text(text)
    return module


for kind in ("static", "dynamic"):
    torch.compiler.reset()
    backend = aot_autograd(
        fw_compiler=dumping(f"{kind}_forward"),
        bw_compiler=dumping(f"{kind}_backward"),
        decompositions=select_decomp_table(),
    )
    scores, spread = torch.compile(Model(), backend=backend, dynamic=kind == "dynamic")(
        torch.randn(5, 8)
    )
    (scores.square().sum() + spread.sum()).backward()
torch.compiler.reset()
torch.compile(lambda x: (x.sin() * 2).sum(0), backend=dynamo_dumping)(torch.randn(4, 3))
z = torch.randn(3, dtype=torch.complex64)
lazy = [z.conj(), z.conj().imag, z]
plain = [x.resolve_conj().resolve_neg() for x in lazy]
dumping("lazy")(make_fx(lambda a, b, c: ((a * c * c).imag, b + 1))(*plain), lazy)(list(lazy))
for dump in ("static_forward", "static_backward", "dynamic_forward", "dynamic_backward", "dynamo"):
    record_dump(dump)
record_dump("lazy")

model, x = Model(), torch.randn(5, 8)
program = torch.export.export(model, (x,), dynamic_shapes=({0: torch.export.Dim("batch")},))
torch.export.save(program, "exported.pt2")
record("exported", model(x))
