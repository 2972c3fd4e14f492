-- In a deep graph worst-case bounds accept anything, so the spread has to catch a small error.
-- RUN: tgdb lua %s
local tg = require "tg"

local lines = { "tg 1", "input x0: f32[4, 64] = randn(seed=1)", "input w: f32[64, 64] = randn(seed=2)" }
for layer = 1, 12 do
    lines[#lines + 1] = ("h%d = mm(x%d, w)\nx%d = layer_norm(h%d, [64])"):format(layer, layer - 1, layer, layer)
end
local text = table.concat(lines, "\n") .. "\noutput x12\n"
local values = tg.run(tg.parse(text), { on = "cpu" }).outputs[1].values

local function holds()
    local graph = tg.parse(("%sexpect x12 = [%s]"):format(text, table.concat(values, ", ")))
    return tg.run(graph).expectations[1].holds
end
assert(holds())
values[100] = values[100] + 0.005
assert(not holds())
