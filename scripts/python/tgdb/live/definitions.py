"""A running program's functions, classes and objects, as Python that makes them anew.

Code comes from the user's source, and what it refers to comes from the process. So it does not
matter which branch, factory or module made a thing, and nothing else of the program is run. All
definitions share one scope, which is meant to be the body of a function.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import enum
import functools
import inspect
import linecache
import math
import pathlib
import re
import symtable
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import UnavailableError
from .sources import is_users_class, is_users_file, spelt

_MOST_ITEMS = 1000  # more than that is data
_ORIGIN = re.compile(r"\s*# From (.+:\d+)$")


def place_of(file: str, line: int) -> str:
    """FILE:LINE of a definition; for one that was written here, that of its original."""
    copied = _ORIGIN.match(linecache.getline(file, line - 1))
    return copied[1] if copied else spelt(file, line)


def variables_of(function: Any) -> dict[str, Any]:
    """Those of its closure."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # it is not yet set
            found[name] = cell.cell_contents
    return found


def _is_users_function(value: Any) -> bool:
    return isinstance(value, types.FunctionType) and is_users_file(value.__code__.co_filename)


def _is_users_module(value: Any) -> bool:
    if not isinstance(value, types.ModuleType):
        return False
    files = [vars(value).get("__file__"), *vars(value).get("__path__", ())]
    return any(file and pathlib.Path(file).is_absolute() and is_users_file(file) for file in files)


def _nodes_in(file: str) -> Iterator[Any]:
    return ast.walk(ast.parse("".join(linecache.getlines(file))))


def _first_line(node: Any) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]))


def _fingerprint(code: types.CodeType) -> Any:
    constants = [repr(x) for x in code.co_consts if not isinstance(x, types.CodeType)]
    return code.co_varnames, {*code.co_names, *code.co_freevars}, constants


def _function_node(code: types.CodeType) -> Any:
    found: list[Any] = [
        node
        for node in _nodes_in(code.co_filename)
        if isinstance(node, (ast.FunctionDef, ast.Lambda))
        if (getattr(node, "name", "<lambda>"), _first_line(node))
        == (code.co_name, code.co_firstlineno)
    ]
    for node in found if len(found) > 1 else ():  # lambdas that share a line
        parts = compile(ast.Expression(node), "", "eval").co_consts
        if any(_fingerprint(x) == _fingerprint(code) for x in parts if inspect.iscode(x)):
            return node
    if len(found) != 1:
        raise UnavailableError(f"the source of {code.co_name} cannot be found")
    return found[0]


def _methods_of(kind: type) -> list[Any]:
    members = [getattr(x, "__func__", getattr(x, "fget", x)) for x in vars(kind).values()]
    methods = filter(_is_users_function, map(inspect.unwrap, members))
    return [x for x in methods if x.__code__.co_filename != "<string>"]  # as a dataclass makes


def class_node(kind: type) -> tuple[str, Any]:
    """Its file, and its statement there."""
    codes = [method.__code__ for method in _methods_of(kind)]
    file = codes[0].co_filename if codes else inspect.getfile(kind)
    classes = [
        x for x in _nodes_in(file) if isinstance(x, ast.ClassDef) and x.name == kind.__name__
    ]
    for node in classes:
        if not codes or node.lineno <= codes[0].co_firstlineno <= (node.end_lineno or 0):
            return file, node
    raise UnavailableError(f"the source of {kind.__name__} cannot be found")


def _outer_names(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_global() and (symbol.is_referenced() or symbol.is_declared_global()):
            yield symbol.get_name()
    for child in table.get_children():
        yield from _outer_names(child)


class _Detach(ast.NodeTransformer):
    """Rids a definition of its annotations, its enclosing function, and the user's modules."""

    def __init__(self, scope: dict[str, Any], closure: Mapping[str, Any]) -> None:
        self.scope, self.closure = scope, closure

    def visit_arg(self, node: ast.arg) -> Any:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.annotation = ast.Constant(ast.unparse(node.annotation))  # a dataclass needs one
        return self.generic_visit(node)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> Any:
        return ast.Global(node.names) if node.names[0] in self.closure else node

    def visit_Import(self, node: ast.Import) -> Any:
        for alias in list(node.names):
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            if _is_users_module(module := sys.modules.get(name)):
                self.scope[alias.asname or name] = module
                node.names.remove(alias)
        return node if node.names else ast.Pass()

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        package = (self.scope.get("__package__") or "").rsplit(".", max(node.level - 1, 0))[0]
        parts = [package if node.level else None, node.module]
        module = sys.modules.get(".".join(filter(None, parts)))
        if not _is_users_module(module):
            return node
        self.scope.update({x.asname or x.name: getattr(module, x.name) for x in node.names})
        return ast.Pass()

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        owner = node.value.id if isinstance(node.value, ast.Name) else ""
        if not _is_users_module(module := self.scope.get(owner)) or not hasattr(module, node.attr):
            return node
        self.scope[name := f"{owner}_{node.attr}"] = getattr(module, node.attr)
        return ast.Name(name, node.ctx)


class _Rename(ast.NodeTransformer):
    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Name(self.names.get(node.id, node.id), node.ctx)

    def visit_arg(self, node: ast.arg) -> Any:
        return ast.arg(self.names.get(node.arg, node.arg))

    def visit_Global(self, node: ast.Global) -> Any:
        return ast.Nonlocal([self.names.get(name, name) for name in node.names])


class Definitions:
    """`spell` gives an expression for a value, and adds what that needs to `statements`."""

    def __init__(self) -> None:
        self.imports: list[str] = []
        self.statements: list[str] = []
        self.bound: dict[str, Any] = {}  # the value of each name

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        before = [copy.copy(x) for x in (self.imports, self.statements, self.bound)]
        try:
            yield
        except Exception:
            self.imports, self.statements, self.bound = before  # type: ignore[assignment]
            raise

    def new_name(self, wish: str, value: Any) -> str:
        name, number = wish, 1
        while name in self.bound:
            name = f"{wish}_{(number := number + 1)}"
        self.bound[name] = value
        return name

    def assign(self, wish: str, value: Any, expression: str) -> str:
        self.statements.append(f"{(name := self.new_name(wish, value))} = {expression}")
        return name

    def call(self, function: Any, /, *args: Any, **keywords: Any) -> str:
        words = [*map(self.spell, args), *(f"{k}={self.spell(x, k)}" for k, x in keywords.items())]
        return f"{self.spell(function)}({', '.join(words)})"

    def spell(self, value: Any, wish: str = "") -> str:
        """`wish` is a name for it, should it need one. Raises UnavailableError if it cannot be."""
        if literal := self._literal(value):
            return literal
        if known := [name for name, bound in self.bound.items() if bound is value]:
            return known[0]
        return self._imported(value, wish) or self.made(value, wish)

    def _literal(self, value: Any) -> str | None:
        if isinstance(value, (str, pathlib.PurePath)) and re.match(r"/\w[^\n]*/", str(value)):
            folder = self.call(__import__("tempfile").gettempdir)  # the user's folders are private
            path = f"{folder} + {'/' + pathlib.Path(value).name!r}"
            return f"{self.spell(str if isinstance(value, str) else pathlib.Path)}({path})"
        if type(value) is float and not math.isfinite(value):
            return f'float("{value}")'
        is_plain = (
            value is None or value is ... or type(value) in (bool, int, float, complex, str, bytes)
        )
        return repr(value) if is_plain else None

    def _imported(self, value: Any, wish: str) -> str | None:
        if isinstance(value, types.ModuleType):
            if _is_users_module(value):
                raise UnavailableError(f"it uses the module {value.__name__} as a whole")
            module, _, name = value.__name__.rpartition(".")
            if getattr(sys.modules.get(module), name, value) is not value:
                return self.call(__import__("importlib").import_module, value.__name__)
        elif home := self.home_of(value):
            module, name = home
        else:
            return None
        if module == "builtins":
            return name
        own = self.new_name(wish or name, value)
        line = f"import {name}" + f" as {own}" * (own != name)
        self.imports.append(f"from {module} {line}" if module else line)
        return own

    def home_of(self, value: Any) -> tuple[str, str] | None:
        """The library's module that has it, and its name there."""
        name, home = getattr(value, "__name__", None), getattr(value, "__module__", None)
        module = sys.modules.get(home) if isinstance(home, str) else None
        is_there = isinstance(name, str) and module and getattr(module, name, None) is value
        return (
            (str(home), str(name))
            if is_there and not _is_users_module(module) and home != "__main__"
            else None
        )

    def made(self, value: Any, wish: str) -> str:
        """For a value that is neither a literal nor to be imported."""
        if type(value) in (list, tuple, set, dict):
            return self._collection(value)
        if _is_users_function(value):
            return self._function(value, wish)
        if isinstance(value, type) and is_users_class(value):
            return self._class(value)
        if isinstance(value, types.MethodType):
            return f"{self.spell(value.__self__)}.{value.__name__}"
        if isinstance(value, enum.Enum):
            return f"{self.spell(type(value))}.{value.name}"
        if isinstance(value, functools.partial):
            return self.call(functools.partial, value.func, *value.args, **value.keywords)
        if callable(value) and _is_users_function(inner := getattr(value, "__wrapped__", None)):
            return self._function(inner, wish, decorated=value)
        if isinstance(value, types.FunctionType):
            return self._from_factory(value)
        return self._instance(value, wish)

    def _collection(self, value: Any) -> str:
        if len(value) > _MOST_ITEMS:
            raise UnavailableError(f"it holds a {type(value).__name__} of {len(value)} items")
        if isinstance(value, dict):
            pairs = [f"{self.spell(key)}: {self.spell(item)}" for key, item in value.items()]
            return f"{{{', '.join(pairs)}}}"
        items = ", ".join(map(self.spell, value))
        if isinstance(value, tuple):
            return f"({items}{',' * (len(value) == 1)})"
        return f"[{items}]" if isinstance(value, list) else f"set([{items}])"

    def _from_factory(self, function: Any) -> str:
        """A library's closure comes from a call whose arguments it has kept."""
        path = getattr(function.__code__, "co_qualname", function.__qualname__)
        if (factory := function.__globals__.get(path.partition(".")[0])) is None:
            raise UnavailableError(f"{path} cannot be imported")
        if "<locals>" not in path:
            return ".".join([self.spell(factory), *path.split(".")[1:]])
        kept, wanted = variables_of(function), inspect.signature(factory).parameters
        if any(x.default is x.empty and name not in kept for name, x in wanted.items()):
            raise UnavailableError(f"{path} cannot be made again")
        given = {k: kept[k] for k, x in wanted.items() if k in kept and kept[k] is not x.default}
        return self.call(factory, **given)

    def _instance(self, value: Any, wish: str) -> str:
        """As pickle would make it."""
        try:
            reduced: list[Any] = [*value.__reduce_ex__(2), None, None, None]
        except TypeError as error:
            raise UnavailableError(f"it holds a {type(value).__name__}") from error
        make, args, state, items, pairs = reduced[:5]
        kind = self.spell(type(value)) if make.__name__ == "__newobj__" else None
        made = (
            f"{kind}.__new__({', '.join(map(self.spell, args))})"
            if kind
            else self.call(make, *args)
        )
        wish = wish or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(value).__name__).lower()
        self.fill(name := self.assign(wish, value, made), value, state)
        if items := list(items or ()):
            self.statements.append(f"{name}.extend({self.spell(items)})")
        if pairs := dict(pairs or ()):
            self.statements.append(f"{name}.update({self.spell(pairs)})")
        return name

    def fill(self, name: str, value: Any, state: Any) -> None:
        if state and hasattr(value, "__setstate__"):
            self.statements.append(f"{name}.__setstate__({self.spell(state)})")
        elif isinstance(state, tuple):  # it has slots
            for key, item in {**(state[0] or {}), **state[1]}.items():
                self.statements.append(f"object.__setattr__({name}, {key!r}, {self.spell(item)})")
        elif state:
            self.statements.append(f"vars({name}).update({self.spell(state)})")

    def _expression(self, value: Any) -> ast.expr:
        return ast.parse(self.spell(value), mode="eval").body

    def _function(self, function: Any, wish: str, decorated: Any = None) -> str:
        """Its decorators have done their work, unless the `decorated` function is wanted."""
        code = function.__code__
        node, closure = _function_node(code), variables_of(function)
        is_lambda = isinstance(node, ast.Lambda)
        name = self.new_name(wish or "function" if is_lambda else node.name, decorated or function)
        defaults, keywords = function.__defaults__ or (), function.__kwdefaults__ or {}
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        if not is_lambda:
            node.decorator_list = node.decorator_list if decorated else []
        node = self._detached(node, function.__globals__, closure)
        node.args.defaults = [self._expression(default) for default in defaults]
        node.args.kw_defaults = [
            self._expression(keywords[x.arg]) if x.arg in keywords else None
            for x in node.args.kwonlyargs
        ]
        node.name = name
        text = f"{name} = " * is_lambda + ast.unparse(node)
        self.define(text, place_of(code.co_filename, code.co_firstlineno))
        if not hasattr(function, "__wrapped__"):
            own = {k: x for k, x in vars(function).items() if not k.startswith("_")}
            self.fill(name, function, own)
        return name

    def _class(self, kind: type) -> str:
        file, node = class_node(kind)
        name, methods = self.new_name(kind.__name__, kind), _methods_of(kind)
        closure = {k: x for method in methods for k, x in variables_of(method).items()}
        closure.pop("__class__", None)
        is_special = hasattr(kind, "__orig_bases__")  # as a NamedTuple's are
        bases, node.bases = ([], node.bases) if is_special else (kind.__bases__, [])
        scope = methods[0].__globals__ if methods else vars(sys.modules[kind.__module__])
        node = self._detached(node, scope, closure)
        node.bases += [self._expression(base) for base in bases if base is not object]
        node.name = name
        self.define(ast.unparse(node), place_of(file, _first_line(node)))
        return name

    def _detached(self, node: Any, names: Mapping[str, Any], closure: Mapping[str, Any]) -> Any:
        """Defines all that it refers to."""
        scope = {**names, **closure}
        node = _Detach(scope, closure).visit(node)
        outer = dict.fromkeys(_outer_names(symtable.symtable(ast.unparse(node), "", "exec")))
        renamed = {name: self._bind(name, scope[name]) for name in outer if name in scope}
        return _Rename(renamed).visit(node)

    def _bind(self, name: str, value: Any) -> str:
        if name in self.bound and self.bound[name] is value:
            return name
        text = self.spell(value, name)
        return text if re.fullmatch(rf"{name}(_\d+)?", text) else self.assign(name, value, text)

    def define(self, text: str, place: str) -> None:
        place = pathlib.Path(place).name if place.startswith("/") else place
        self.statements.append(f"\n# From {place}\n{text}\n")
