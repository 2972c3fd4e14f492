-- Graphs, nodes and the commands as functions.
local tg = require "tg"

local function joined(list)
    return table.concat(list, " ")
end

local graph = tg.load(arg[1])
for node in graph:nodes() do
    print(node.name, node.op, node.dtype, #node.shape)
end
assert(#graph:ops() == 5 and graph:outputs()[1].name == "y")
assert(joined(tg.load(arg[1], { set = { n = 6 } }):node("x").shape) == "6 3")

local total, shifted = graph:node("total"), graph:node("shifted")
assert(total.args[1].name == "root" and joined(total.args[2]) == "0" and total.args[3] == false)
assert(total.kwargs.dtype == tg.none and shifted.kwargs.alpha == 1)
assert(joined(shifted.strides) == "3 1" and shifted.offset == 0 and #shifted.operands == 2)
assert(tg.load("statements.tg"):node("z").origin == "model.py:12")
assert(joined(tg.load("pytorch.tg"):options()) == "dynamic cpp.simdlen")

local small = tg.parse "tg 1\ninput x: i32[2] = [1, 2]\ny = neg(x)\noutput y, none\n"
assert(small:outputs()[2] == tg.none and small:inputs()[1].name == "x")
assert(joined(tg.run(small, { on = "interp" }).outputs[1].values) == "-1 -2")
assert(joined(tg.value(small, "abs(y[1:])", { on = "interp" }).values) == "2")
assert(tg.diff(small, { on = "interp", against = "ref" }).verdict == "exact")
assert(tg.lower(small, { on = "cpu", to = "simplify" }).pass == "simplify")
assert(tg.parse(small:text()):digest() == small:digest())
assert(tg.generate(1):text() == tg.generate(1):text())
small:save("small.tg")
assert(tg.load_all("small.tg")[1]:text() == small:text())
tg.export(small, "small.dot")
assert(io.open("small.dot")):close()

assert(not pcall(tg.load, "wrong-type.tg"), "a failure raises")
assert(not pcall(tg.run, small, { on = "no-such-target" }), "a failure raises")
print("done")
