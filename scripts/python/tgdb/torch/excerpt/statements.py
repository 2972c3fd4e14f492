"""A Python file as statements that can be taken away."""

from __future__ import annotations

import ast
import contextlib
import copy
import getpass
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_ABSOLUTE_PATH = re.compile(r"(?<![^\s=:,'\"])(?:~|\.\.)?(?:/[\w.@+-]+)*/([\w.@+-]+)/?")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


class _Publisher(ast.NodeTransformer):
    def __init__(self) -> None:
        self.user = None
        with contextlib.suppress(KeyError, OSError):
            self.user = re.compile(rf"\b{re.escape(getpass.getuser())}\b")

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return ast.Pass() if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str):
            is_path = re.fullmatch(r"~?/.+/.*", node.value)  # which may then have spaces
            text = Path(node.value).name if is_path else _ABSOLUTE_PATH.sub(r"\1", node.value)
            node.value = self.user.sub("USER", text) if self.user else text
        return node


def fit_to_post(tree: ast.Module) -> ast.Module:
    """Without docstrings, the user's name, and paths that lead out of the working folder."""
    tree = _Publisher().visit(tree)
    return without(tree, [node for node in ast.walk(tree) if isinstance(node, ast.Pass)])


def blocks_of(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    """The outermost first."""
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list) and block:
                yield block


def without(tree: ast.Module, dropped: Sequence[ast.stmt]) -> ast.Module:
    copies: dict[int, object] = {}
    tree = copy.deepcopy(tree, copies)
    gone = {id(copies[id(node)]) for node in dropped}
    for block in list(blocks_of(tree)):
        block[:] = [node for node in block if id(node) not in gone] or [ast.Pass()]
    return tree


def _bound(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _used(tree: ast.AST) -> set[str]:
    return {x.id for x in ast.walk(tree) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)}


def loses_a_name(tree: ast.Module, smaller: ast.Module) -> bool:
    """Then a trial would most likely end in a NameError."""
    return bool((_bound(tree) - _bound(smaller)) & _used(smaller))


def without_unused(tree: ast.Module) -> ast.Module:
    """Of its definitions. A decorator may register what it is given, so that stays."""
    while True:
        used = _used(tree)
        plain = [x for x in tree.body if isinstance(x, _DEFINITIONS) and not x.decorator_list]
        unused = [node for node in plain if node.name not in used]
        if not unused:
            return tree
        tree = without(tree, unused)


def without_unused_imports(tree: ast.Module) -> ast.Module:
    used = _used(tree) | {"*"}
    imports = [node for node in tree.body if isinstance(node, _IMPORTS) and not is_future(node)]
    return without(tree, [node for node in imports if not _bound(node) & used])


def may_be_tried_without(node: ast.stmt) -> bool:
    """A trial's process has done the imports already. Without its `return`, a function would be
    broken for a compiler that gets further."""
    return not isinstance(node, (*_IMPORTS, ast.Return))


def is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def imports_of(tree: ast.Module) -> list[str]:
    return [ast.unparse(node) for node in tree.body if isinstance(node, _IMPORTS)]
