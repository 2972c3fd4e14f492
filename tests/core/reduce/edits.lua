-- The edits that keep the ops.
-- RUN: tgdb lua %s
local tg = require "tg"

local graph = tg.parse [[
tg 1
option dynamic = true
size n = 3
input x: f64[1, n, 4] = arange()
y = view(x, [1, n, 4])
output y
]]

local function values_of(edit)
    local output = tg.run(assert(graph:edit(edit))).outputs[1]
    return ("%s %s"):format(output.dtype, table.concat(output.values, " "))
end

local crop = { x = { start = { [3] = 1 }, shape = { [3] = 2 } } }
assert(values_of { inputs = crop } == "f64 1.0 2.0 5.0 6.0 9.0 10.0")
assert(graph:edit({ inputs = { x = { shape = { [2] = 2 } } } }):text():find "size n = 2.*%[1, n, 4%]")
assert(values_of { inputs = crop, resize = { 4, 2 } } == "f64 1.0 2.0 5.0 6.0 9.0 10.0")
assert(values_of({ inputs = { x = { dtype = "i32", fill = 7 } } }):find "^i32 7 7 ")
assert(#graph:edit({ inputs = { x = { squeeze = 5 } } }):node("x").shape == 2)
assert(not graph:edit({ static = true }):text():find "size")
assert(graph:options()[1] == "dynamic" and #graph:edit({ drop_option = "dynamic" }):options() == 0)

local long = tg.parse "tg 1\ninput x: f32[900] = arange()\ny = neg(x)\noutput y"
local function half_from(start)
    return long:edit({ inputs = { x = { start = { start }, shape = { 450 } } } }):digest()
end
assert(half_from(0) == half_from(0) and half_from(0) ~= half_from(450))

for wanted, edit in pairs {
    ["the window leaves dim 2"] = { inputs = { x = { start = { [3] = 3 }, shape = { [3] = 2 } } } },
    ["no dtype 'f3'"] = { inputs = { x = { dtype = "f3" } } },
    ["y must be an input tensor"] = { inputs = { y = {} } },
    ["either the ops, or sizes"] = { static = true, cut = { "y" } },
} do
    local has_run, message = pcall(graph.edit, graph, edit)
    assert(not has_run and message:find(wanted, 1, true), message)
end
