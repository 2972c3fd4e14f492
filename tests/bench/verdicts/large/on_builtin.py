"""One block on tgdb's own compiler, right and then with each fault. It prints a line for each case.

Usage: on_builtin.py TGDB TARGET BLOCK DTYPE. With only the last two, it is the script to import.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import cases
import torch

*command, block, dtype = sys.argv[1:]
inputs = cases.inputs_of(block, dtype, "cpu")
module = cases.in_basic_ops(block, inputs)


def ask(verb, graph, fault):
    tgdb, target = command
    planting = ["--load", Path(__file__).with_name("plant.lua")] if fault else []
    words = [tgdb, verb, graph, "--on", target, "--json", *planting]
    ran = subprocess.run(words, env=os.environ | {"FAULT": fault}, stdout=subprocess.PIPE)
    return json.loads(ran.stdout)


def as_lua(fault, node, text):
    """The file has the graph's ops in their order, under other names."""
    op, (place, dim, _) = cases.op_of(node), cases.place_of(node)
    number = [x for x in module.graph.nodes if cases.op_of(x) == op].index(node)
    name = re.findall(rf"^(\w+)[\w, ]* = {op}[.(]", text, re.MULTILINE)[number]
    narrower = fault.narrows and cases.NARROWER[node.args[place].meta["val"].dtype]
    fields = vars(fault) | {
        "op": op,
        "node": name,
        "place": place,
        "dim": dim,
        "narrower": narrower,
    }
    return "{" + ",".join(f"{k}={json.dumps(v)}" for k, v in fields.items() if k != "ops") + "}"


def try_case(name, graph, fault, yardstick):
    pairs = zip(ask("run", graph, fault)["outputs"], yardstick.eager)
    results = [
        torch.tensor([*map(float, x["values"])]).to(like).view(like.shape) for x, like in pairs
    ]
    verdict = ask("diff", graph, fault)["verdict"]
    print(json.dumps({"name": name, "verdict": verdict} | yardstick.row(results)), flush=True)


def main(graph):
    importing = [command[0], "import", __file__, "-o", graph, "--", block, dtype]
    subprocess.run(importing, check=True, stdout=subprocess.DEVNULL)
    yardstick = cases.Yardstick(block, inputs)
    try_case("right", graph, "", yardstick)
    for name, fault in cases.FAULTS.items():
        if node := cases.victim(module.graph, fault):
            try_case(name, graph, as_lua(fault, node, graph.read_text()), yardstick)


if command:
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "block.tg"))
else:
    torch.compile(module)(*inputs)
