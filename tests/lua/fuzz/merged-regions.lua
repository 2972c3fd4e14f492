-- Programs can share a compile though their regions have the same names, and each keeps its own.
-- RUN: tgdb lua %s
local core = require "tg.core"
local tg = require "tg"

local TEXT = [[
tg 1
input p: bool[] = true
input x: f32[] = 3
region yes(v: f32[]) {
  w = %s(v)
  output w
}
region no(v: f32[]) {
  w = sin(v)
  output w
}
y = cond(p, yes, no, [x])
output y
]]
local whole, count = core.side_by_side({ tg.parse(TEXT:format "neg") }, tg.parse(TEXT:format "square"))
assert(count == 1)
for _, graph in ipairs { whole, tg.parse(whole:text()) } do
    local first, second = table.unpack(graph:outputs())
    assert(core.value(graph, first.name).values[1] == -3 and core.value(graph, second.name).values[1] == 9)
    assert(tg.diff(graph, { on = "cpu" }).verdict == "exact")
end
