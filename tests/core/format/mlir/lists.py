# The dialect's lists and ranges behave as Python's.
# RUN: $PYTHON %s
import itertools
import json
import subprocess
from pathlib import Path

lines, outputs, expected = [], [], []


def op(name, *operands, kind="list<int>"):
    names = [value(x) for x in operands]
    lines.append(f"%{len(lines)} = torch.{name} {', '.join(names)} : !torch.{kind}")
    return f"%{len(lines) - 1}"


def value(x):
    if isinstance(x, str):
        return x
    if isinstance(x, list):
        return op("prim.ListConstruct", *x)
    kind = "none" if x is None else type(x).__name__
    lines.append(f"%{len(lines)} = torch.constant.{kind} {'' if x is None else json.dumps(x)}")
    return f"%{len(lines) - 1}"


def expect(name, wanted):
    if isinstance(wanted, list):
        name = op("aten.tensor", op("aten.add.t", name, [-7]), None, None, False, kind="tensor")
    outputs.append(name)
    expected.append([*wanted, -7] if isinstance(wanted, list) else [wanted])


items = [3, 1, 4, 5]
bounds = (None, -9, -2, 0, 1, 4, 2**63 - 1)
for start, stop, step in itertools.product(bounds, bounds, (1, 2, -1, -3)):
    expect(op("aten.slice.t", items, start, stop, step), items[start:stop:step])
for start, stop, step in itertools.product((-3, 0, 7), (-4, 0, 6), (1, 3, -2)):
    expect(op("aten.__range_length", start, stop, step), len(range(start, stop, step)))
expect(op("aten.__derive_index", 2, 10, -3), 4)
for place in (-9, -1, 0, 2, 9):
    changed, wanted = value(items), list(items)
    lines.append(f"torch.aten.insert.t {changed}, {value(place)}, {value(8)} : !torch.list<int>")
    wanted.insert(place, 8)
    expect(changed, wanted)

# A change shows through every name of the list, and in no copy or other empty list.
first, other = value([]), value([])
alias = op("derefine", first)
returned = op("aten.append.t", first, 1)
copy = op("aten.list.t", alias)
op("aten.append.t", alias, 2)
op("aten._set_item.t", returned, -2, 6)
for name, wanted in ((first, [6, 2]), (alias, [6, 2]), (copy, [1]), (other, [])):
    expect(name, wanted)

expect(op("aten.mul.left_t", [1, 2], 2), [1, 2, 1, 2])
expect(op("aten.mul.left_t", [1, 2], -1), [])
expect(op("aten.eq.int_list", items, items), True)
expect(op("aten.eq.int_list", items, items[:3]), False)
expect(op("aten.ne.int_list", items, items[::-1]), True)
expect(op("aten.__contains__.int_list", items, 4), True)
expect(op("aten.__contains__.int_list", items, 2), False)
for flags in ([], [True, False], [True, True], [False]):
    expect(op("aten.any.bool", flags), any(flags))
    expect(op("aten.all.bool", flags), all(flags))
expect(op("prim.min.self_int", items), 1)
expect(op("prim.max.self_int", items), 5)
expect(op("prim.abs.Scalar", -3), 3)
expect(op("aten.ceil.float", -2.5), -2)

body = "\n".join([*lines, f"return {', '.join(outputs)}"])
Path("lists.mlir").write_text(f"func.func @f() {{\n{body}\n}}\n")
report = json.loads(subprocess.check_output(["tgdb", "run", "lists.mlir", "--json"]))
for name, output, wanted in zip(outputs, report["outputs"], expected, strict=True):
    assert output["values"] == wanted, (name, output, wanted)
