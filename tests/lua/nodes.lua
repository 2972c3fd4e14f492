-- RUN: tgdb lua %s
local tg = require "tg"

local graph = tg.parse([[
tg 1
size n = 4
input x: f32[n, 3] strides [1, n] = arange()
y = add(x, 2) @ "model.py":7
top, at = sort(y, 0)
output top, none
]], { set = { n = 5 } })

local names = {}
for node in graph:nodes() do
    names[#names + 1] = node.name .. ":" .. node.op
end
assert(table.concat(names, " ") == "n:input x:input y:add top:sort", table.concat(names, " "))

local x, y = graph:node "x", graph:node "y"
assert(x.dtype == "f32" and x.shape[1] == 5 and x.strides[2] == 5 and x.offset == 0)
assert(y.args[1] == x and y.args[2] == 2 and y.kwargs.alpha == 1 and y.origin == "model.py:7")
assert(graph:node("top").results[2].dtype == "i64")
assert(graph:node("n").is_scalar and graph:node "absent" == nil)
assert(graph:outputs()[2] == tg.none and #graph:ops() == 2)
