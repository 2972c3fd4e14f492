"""Running a script that says `cuda` on a machine without a GPU, by rewriting its syntax tree."""

from __future__ import annotations

import ast
import re

_DEVICE = re.compile(r"cuda(:\d+)?")

# What calls in torch.cuda are replaced by.
_ANSWERS: dict[str, int | str | None] = {
    "is_available": True,
    "is_bf16_supported": True,
    "device_count": 1,
    "current_device": "cpu",
    "get_device_name": "no GPU",
    "synchronize": None,
    "set_device": None,
    "empty_cache": None,
    "init": None,
}


def says_cuda(word: str) -> bool:
    return _DEVICE.fullmatch(word) is not None


class MoveToCpu(ast.NodeTransformer):
    has_moved = False

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and says_cuda(node.value):
            self.has_moved = True
            node.value = "cpu"
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        first = node.values[0] if node.values else None
        if isinstance(first, ast.Constant) and first.value == "cuda:":
            return self.visit_Constant(ast.copy_location(ast.Constant("cuda"), node))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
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
