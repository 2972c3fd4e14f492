-- If, Loop and Scan are ops that hold regions, on the way in and on the way out.
-- REQUIRES: onnxruntime
-- RUN: $TGDB_PYTHON %S/inputs/build.py %S/inputs/regions.txt && tgdb lua %s
local tg = require "tg"

local on = { on = "onnxruntime" }

local function passes(graph)
    local verdict = tg.diff(graph, on).verdict
    assert(verdict == "exact" or verdict == "noise", verdict)
end

local function control_in(graph)
    local ops = {}
    for _, op in ipairs(graph:ops()) do
        ops[#ops + 1] = #op.runs > 0 and op.op or nil
    end
    return table.concat(ops, " ")
end

-- The loop whose value grows is spelt out.
local graph = tg.load("flow.onnx", { set = { n = 2 } })
assert(control_in(graph) == "cond while_loop scan cond", control_in(graph))
passes(graph)
assert(tg.parse(graph:text()):language() == "onnx")

-- The exported model goes its own way on other data.
local written = [[
tg 1
input x: f32[3] = %s
input rows: f32[4, 3] = randn(seed=1)
input which: i64[] = %d
region test(v: f32[3]) {
  total = sum(v)
  goes_on = lt(total, 100)
  output goes_on
}
region up(v: f32[3]) {
  more = mul(v, 2)
  output more
}
region down(v: f32[3]) {
  less = logaddexp(v, v)
  output less
}
region body(v: f32[3]) {
  least = amin(v)
  is_small = lt(least, 4)
  next = cond(is_small, up, down, [v])
  output next, least
}
region step(carried: f32[3], row: f32[3], by: f32[3]) {
  after = addcmul(carried, row, by)
  output after, carried
}
y, lows = while_loop(test, body, [x])
z = switch(which, [up, down, up], [x])
last, earlier = scan(step, [x], [rows], [x])
each = map(up, [rows])
once = invoke_subgraph(down, [x])
output y, lows, z, last, earlier, each, once
]]
local own = tg.parse(written:format("[1, 20, 3]", 1))
passes(own)
own:save("own.onnx")
local again = tg.load("own.onnx")
assert(control_in(again) == "while_loop cond scan scan", control_in(again))
local expected = tg.run(tg.parse(written:format("[30, 30, 30]", 1)), on)
local got = tg.run(again:edit { inputs = { x = { fill = 30 } } }, on)
for i, output in ipairs(expected.outputs) do
    assert(table.concat(output.values, " ") == table.concat(got.outputs[i].values, " "), output.name)
end
