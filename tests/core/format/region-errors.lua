-- RUN: tgdb lua %s
local tg = require "tg"

local START = [[
tg 1
input x: f32[2] = [1, 2]
region same(t: f32[2]) {
  output t
}
region always(t: f32[2]) {
  total = sum(t)
  holds = gt(total, 0)
  output holds
}
]]

for text, cause in pairs {
    ["region r(t: f32[2]) {\n  y = add(t, x)\n  output y\n}"] = "pass 'x' as an operand",
    ["region r(t: f32[2]) {\n  input z: f32[] = 1\n}"] = "a region holds only ops",
    ["region r(t: f32[2]) {\n  y = neg(t)\n}"] = "expected 'output'",
    ["region r.s() {"] = "has no dot",
    ["y = cond(x, same, same, [x])"] = "needs one element to choose by",
    ["y = cond(true, same, always, [x])"] = "'t' of same is f32[2], where 'holds' is bool[]",
    ["y = cond(true, same, same, [x, x])"] = "same has 1 parameter, but is given 2",
    ["y = cond(true, same, x, [x])"] = "'false_fn' must be a region",
    ["y = map(same, [x])"] = "the parameter 't' of same is f32[2], but is given f32[]",
    ["y = switch(0, [], [x])"] = "needs a branch",
    ["y = while_loop(same, same, [x])"] = "needs one element to choose by",
    ["y: f32[2] = opaque relu(same)"] = "relu takes no region",
    ["option mode = same"] = "as a literal",
} do
    local file <close> = assert(io.open("bad.tg", "w"))
    file:write(START, text, "\noutput x\n"):flush()
    local is_read, why = pcall(tg.load, "bad.tg")
    assert(not is_read and why:find(cause, 1, true), ("%s: %s"):format(text, why))
end
