"""The setup of a finding: standalone Python that gives another process this one's compiler.

It has the user's passes, patterns, decompositions and lowerings, and the settings that a graph
cannot hold.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

from ...errors import UnavailableError, headline
from ...live.definitions import Definitions, variables_of
from .. import settings
from . import additions
from .additions import Addition

_MOST_ELEMENTS = 8  # of a tensor that is a constant of the code, and not data
_OPENING = '''def set_up_compiler():
    """What the program has added to torch.compile, or changed in it."""
'''
_NO_CACHE = "torch._inductor.config.fx_graph_cache = False  # its keys know nothing of all this"

# The arguments of register_replacement, which its entry does not keep; by the id of the pattern.
_replacements: dict[int, dict[str, Any]] = {}


def noted_replacement(original: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    pattern = original(*args, **keywords)
    given = inspect.signature(original).bind(*args, **keywords).arguments
    if additions.foreign_code(given["replace_fn"]):
        _replacements[id(pattern)] = dict(given)
    return pattern


@functools.cache
def _pytorchs_objects() -> dict[int, tuple[str, str]]:
    """Where each can be imported from. The shortest path is the likeliest to last."""
    paths = sorted((x for x in sys.modules if x.split(".")[0] == "torch"), key=len, reverse=True)
    return {
        id(value): (path, name)
        for path in paths
        for name, value in list(getattr(sys.modules[path], "__dict__", {}).items())
        if not name.startswith("__") and not (type(value) is tuple and not value)
    }


class Setup(Definitions):
    def __init__(self) -> None:
        super().__init__()
        self.bound["torch"] = torch
        self.imports += ["import torch", "import torch._inductor.config"]
        self.matcher: Any = importlib.import_module("torch._inductor.pattern_matcher")

    def spell(self, value: Any, wish: str = "") -> str:
        if isinstance(value, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
            self._define_op("::".join(str(value).split(".")[:2]))
            return f"torch.ops.{value}"
        if isinstance(value, torch._library.custom_ops.CustomOpDef):
            self._define_op(value._qualname)
        if isinstance(value, torch._ops._OpNamespace):
            return f"torch.ops.{value.name}"
        if value is torch.ops:
            return "torch.ops"
        if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
            return str(value)
        if isinstance(value, self.matcher.Multiple):
            return f"{self.spell(self.matcher)}.MULTIPLE"
        return super().spell(value, wish)

    def _define_op(self, name: str) -> None:
        """If it is one of torch.library.custom_op's. A replay needs no derivative of it."""
        op = torch._library.custom_ops.OPDEFS.get(name)
        if not op or any(op is known for known in self.bound.values()):
            return
        if not additions.foreign_code(op._init_fn):
            return
        own = self.new_name(f"{op._name}_op", op)
        written = [x.name for x in op._opoverload._schema.arguments if x.is_write]
        made = self.call(
            torch.library.custom_op, name, op._init_fn, mutates_args=written, schema=op._schema
        )
        self.statements.append(f"{own} = {made}")
        if op._abstract_fn:
            self.statements.append(f"{own}.register_fake({self.spell(op._abstract_fn)})")

    def _detached(self, node: Any, names: Mapping[str, Any], closure: Mapping[str, Any]) -> Any:
        for namespace, name in re.findall(r"\bops\.(\w+)\.(\w+)", ast.unparse(node)):
            self._define_op(f"{namespace}::{name}")
        return super()._detached(node, names, closure)

    def home_of(self, value: Any) -> tuple[str, str] | None:
        home = super().home_of(value)
        is_pytorchs = not home and not additions.foreign_code(value, 0)
        return _pytorchs_objects().get(id(value)) if is_pytorchs else home

    def made(self, value: Any, wish: str) -> str:
        if isinstance(value, torch.Tensor):
            if value.numel() > _MOST_ELEMENTS:
                raise UnavailableError("it holds a tensor of the program's")
            return self.call(torch.tensor, value.tolist(), dtype=value.dtype, device=value.device)
        if isinstance(value, (torch.fx.Node, torch.fx.Graph, torch.fx.GraphModule)):
            return "None"  # what a pass has kept of an earlier compile
        if isinstance(value, self.matcher.PatternMatcherPass):
            return self._pattern_pass(value, wish or "patterns")
        if isinstance(value, self.matcher._TargetArgsExpr):
            users = {"_users": value.users} if value.users != 1 else {}
            ops = value.fns if len(value.fns) > 1 else value.fns[0]
            made = self.call(type(value), ops, *value.args, **value.kwargs, **users)
            return self.assign(wish or "pattern", value, made)  # a pattern may have it twice
        if type(value) is self.matcher.KeywordArg:
            return self.call(type(value), value.name)
        kept = variables_of(value) if inspect.isfunction(value) else {}
        if "decomp_fn" in kept and "type_promotion_kind" in kept:
            return self._registered_lowering(kept)
        return super().made(value, wish)

    def _registered_lowering(self, kept: Mapping[str, Any]) -> str:
        register = importlib.import_module("torch._inductor.lowering").register_lowering
        names = ("broadcast", "type_promotion_kind", "convert_input_to_bool")
        decorator = self.call(register, kept["aten_fn"], **{name: kept[name] for name in names})
        return f"{decorator}({self.spell(kept['decomp_fn'])})"

    def _pattern_pass(self, patterns: Any, wish: str) -> str:
        for module, name, index, known in additions.pattern_passes():
            if known is patterns:
                return f"{self.spell(module)}.{name}" + f"[{index!r}]" * (index is not None)
        kind, base = self.spell(type(patterns)), self.matcher.PatternMatcherPass
        if type(patterns) is base:
            name = self.assign(wish, patterns, f"{kind}()")
        else:
            name = self.assign(wish, patterns, f"{kind}.__new__({kind})")
            self.statements.append(f"{self.spell(base)}.__init__({name})")
            usual = vars(base())
            self.fill(name, patterns, {k: x for k, x in vars(patterns).items() if k not in usual})
        for entry in additions.entries_of(patterns):
            self._add_pattern(entry, patterns)
        return name

    def _example(self, value: Any) -> str:
        if isinstance(value, (list, tuple)):
            return f"[{', '.join(map(self._example, value))}]"
        if not torch.is_tensor(value):
            return self.spell(value)
        traits = f'{value.dtype}, device="{value.device}", requires_grad={value.requires_grad}'
        return f"torch.empty_strided({list(value.shape)}, {list(value.stride())}, dtype={traits})"

    def _add_pattern(self, entry: Any, patterns: Any) -> None:
        if isinstance(entry, self.matcher.ReplacementPatternEntry):
            if id(entry.pattern) not in _replacements:
                raise UnavailableError("tgdb did not see it being registered")
            given = _replacements[id(entry.pattern)] | {"pass_dicts": patterns}
            examples = self._example(given.pop("example_inputs"))
            call = self.call(self.matcher.register_replacement, **given)
            self.statements.append(f"{call[:-1]}, example_inputs={examples})")
            return
        is_lowering = isinstance(entry, self.matcher.LoweringPatternEntry)
        register = getattr(
            self.matcher, f"register_{'lowering' if is_lowering else 'graph'}_pattern"
        )
        more = (
            {"extra_check": entry.extra_check} if additions.foreign_code(entry.extra_check) else {}
        )
        for entries in patterns.patterns.values():
            own = [additions.pattern_of(other) is None for other in entries]
            if any(other is entry and any(own[place:]) for place, other in enumerate(entries)):
                more["prepend"] = True
        decorator = self.call(register, entry.pattern, pass_dict=patterns, **more)
        self.statements.append(f"{decorator}({self.spell(entry.handler, 'handler')})")

    def add(self, addition: Addition) -> None:
        if addition.kind == additions.PATTERN:
            self._add_pattern(addition.value, addition.table)
            return
        module = importlib.import_module(f"torch._inductor.{addition.kind}")
        table = next(name for name, value in vars(module).items() if value is addition.table)
        value = addition.value
        if addition.kind == additions.DECOMPOSITION and not additions.foreign_code(value, 0):
            value = getattr(value, "__wrapped__", value)  # PyTorch's wrapper only adds `out`
        place = f"{self.spell(module)}.{table}[{self.spell(addition.key)}]"
        self.statements.append(f"{place} = {self.spell(value)}")

    def set(self, name: str, value: Any) -> None:
        self.statements.append(f"{settings.path_of(name)} = {self.spell(value)}")

    def set_idle(self, name: str, value: Any) -> None:
        """Passes that cannot be copied still need their names, so that bisection can try them."""
        passes = []
        for addition in additions.among({name: value}):
            passes.append(own := self.new_name("not_copied", addition))
            text = f"{own} = lambda *args: args[0]\n{own}.__qualname__ = {addition.name!r}"
            self.define(text, addition.place or "unknown:0")
        if passes:
            is_list = isinstance(value, (list, tuple))
            spelt = f"[{', '.join(passes)}]" if is_list else passes[0]
            self.statements.append(f"{settings.path_of(name)} = {spelt}")

    def text(self) -> str:
        lines = "\n".join([*self.imports, "", _NO_CACHE, *self.statements]).strip()
        body = textwrap.indent(re.sub(r"\n{3,}", "\n\n", lines), "    ")
        return f"{_OPENING}{body}\n\n\nset_up_compiler()\n"


def of_this_process(unsaved: Mapping[str, Any]) -> dict[str, Any]:
    """`setup` is the text, if any is needed, and `setup_lacks` says what could not go into it."""
    setup, lacks = Setup(), []

    @contextlib.contextmanager
    def trying(what: str) -> Iterator[None]:
        try:
            with setup.all_or_nothing():
                yield
        except Exception as error:
            why = error if isinstance(error, UnavailableError) else headline(error)
            lacks.append(f"{what} cannot be copied into a replay: {why}")

    for addition in additions.registered():
        with trying(f"the {addition.kind} {addition.name}"):
            setup.add(addition)
    for name, value in unsaved.items():
        with trying(f"the setting {name}"):
            setup.set(name, value)
            continue
        setup.set_idle(name, value)
    return {"setup": setup.text() if setup.statements else None, "setup_lacks": lacks}
