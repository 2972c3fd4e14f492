"""Running a script that says `cuda` on a machine without a GPU, by rewriting its syntax tree."""

from __future__ import annotations

import ast
import re
from typing import Any

_DEVICE = re.compile(r"cuda(:\d+)?")

# What calls in torch.cuda are replaced by.
_ANSWERS: dict[str, Any] = {
    "is_available": True,
    "is_bf16_supported": True,
    "device_count": 1,
    "current_device": "cpu",
    "get_device_name": "no GPU",
    "get_device_capability": (9, 0),
    "memory_allocated": 0,
    "max_memory_allocated": 0,
    "memory_reserved": 0,
    "reset_peak_memory_stats": None,
    "synchronize": None,
    "set_device": None,
    "empty_cache": None,
    "init": None,
}


def says_cuda(word: str) -> bool:
    return _DEVICE.fullmatch(word) is not None


def _expression(text: str, at: ast.AST) -> ast.expr:
    tree = ast.parse(text, mode="eval").body
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return tree


def _keep_autocast_dtype(call: ast.Call) -> None:
    """Autocast defaults to float16 on a GPU, but to bfloat16 on the CPU."""
    if len(call.args) < 2 and all(keyword.arg not in ("dtype", None) for keyword in call.keywords):
        dtype = ast.keyword("dtype", _expression("torch.float16", call))
        call.keywords.append(ast.copy_location(dtype, call))


def _has_constant(tree: ast.AST, value: str) -> bool:
    return any(isinstance(node, ast.Constant) and node.value == value for node in ast.walk(tree))


class MoveToCpu(ast.NodeTransformer):
    def __init__(self, script: ast.AST) -> None:
        self.has_moved = False
        # A custom op's kernel for CUDA serves on the CPU, unless there is one for that too.
        self.moves_kernels = not _has_constant(script, "CPU")

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and says_cuda(node.value):
            self.has_moved = True
            node.value = "cpu"
        elif node.value == "CUDA" and self.moves_kernels:
            node.value = "CPU"
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        first = node.values[0] if node.values else None
        if isinstance(first, ast.Constant) and first.value == "cuda:":
            return self.visit_Constant(ast.copy_location(ast.Constant("cuda"), node))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name == "torch.cuda.amp.autocast":
            self.has_moved = True
            node.func = _expression("torch.cpu.amp.autocast", node)
            _keep_autocast_dtype(node)
        elif name in ("torch.autocast", "torch.amp.autocast") and _has_constant(node, "cuda"):
            _keep_autocast_dtype(node)
        self.generic_visit(node)
        called = node.func
        if not isinstance(called, ast.Attribute):
            return node
        if ast.unparse(called.value) == "torch.cuda" and called.attr in _ANSWERS:
            return ast.copy_location(ast.Constant(_ANSWERS[called.attr]), node)
        if called.attr == "cuda":
            self.has_moved = True
            called.attr, node.args, node.keywords = "cpu", [], []
        if called.attr == "device" and any(keyword.arg == "type" for keyword in node.keywords):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "index"]
        return node


def on_cpu(script: ast.AST, arguments: list[str]) -> bool:
    """Changes both in place, and tells whether either said cuda."""
    mover = MoveToCpu(script)
    mover.visit(script)
    has_moved = mover.has_moved or any(map(says_cuda, arguments))
    arguments[:] = ["cpu" if says_cuda(word) else word for word in arguments]
    return has_moved
