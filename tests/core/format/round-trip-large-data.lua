-- RUN: tgdb lua %s
local tg = require "tg"

local graph = tg.parse "tg 1\ninput x: f32[200, 200] = randn(seed=1)\ny = exp(x)\nz = neg(y)\noutput z"
local recorded = assert(graph:edit { cut = { "y" } })
local data_file = assert(recorded:save "large.tg", "40000 recorded values belong in a file of their own")
assert(data_file:match "%.safetensors$")
local before, after = tg.run(graph).outputs[1].values, tg.run(tg.load "large.tg").outputs[1].values
assert(#after == 40000)
for i, value in ipairs(before) do
    assert(after[i] == value)
end
