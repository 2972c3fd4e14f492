# The builder needs no framework, and its policy for data can be swapped.
# RUN: PYTHONPATH=%R/scripts/python $PYTHON -B -S %s && FileCheck %s < g.tg
# RUN: tgdb run g.tg | FileCheck %s --check-prefix=RESULT
from pathlib import Path

from tgdb.builder.graph import Builder, Call
from tgdb.builder.terms import Dim, Name, Source, Type, Word


class Ones:
    def keep(self, tensor):
        return None

    def place(self, kept, path):
        return dict.fromkeys(kept, Source("ones"))


builder = Builder(Ones(), prunes=True)
builder.comment = "two\nlines"
n = Dim(2, builder.declare("size", "size", 2))
storage = builder.declare("storage", "s", object(), Type("f32", [9]))
x = builder.declare("input", "0/x", storage, Type("f32", [(n + 1) * 1], [2]), offset=1)
builder.add(Call([Name("y")], "neg", [builder.declare("const", "c", object(), Type("f32", []))]))
total = Call([Name("y")], "sum", [x], {"dtype": Word("f64")}, origin=('a"b.py', 3))
builder.outputs = builder.add(total)
builder.write(Path("g.tg"))

# CHECK: # two\x0alines
# CHECK-NEXT: size size_1 = 2
# CHECK-NEXT: storage s: f32[9] = ones()
# CHECK-NEXT: input p0_x: f32[(size_1 + 1)*1] strides [2] offset 1 in s
# CHECK-NEXT: y = sum(p0_x, dtype=f64)  @ "a\"b.py":3
# CHECK-NEXT: output y
# RESULT: = 3
