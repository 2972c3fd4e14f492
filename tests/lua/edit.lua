-- RUN: tgdb lua %s %R/tests/inputs/small.tg
local tg = require "tg"

local graph = tg.load(arg[1])
local function last_value(edited)
    local values = tg.run(edited).outputs[1].values
    return values[#values]
end

local cut = assert(graph:edit { cut = { "s" } })
assert(#cut:ops() == 1 and last_value(cut) == 15)
local bypassed = assert(graph:edit { bypass = { b = "a" } })
assert(#bypassed:ops() == 3 and last_value(bypassed) == -15)
local shortened = assert(graph:edit { outputs = { "a" } })
assert(#shortened:ops() == 1 and last_value(shortened) == -11)
local invalid, why = graph:edit { bypass = { s = "x" } }
assert(invalid == nil and #why > 0)
assert(#graph:ops() == 4)
