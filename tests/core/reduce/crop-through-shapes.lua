-- Sizes shrink through reshapes, and a symbol that must stay takes a smaller value.
-- RUN: tgdb lua %s
local tg = require "tg"

local function reduced(text, also)
    local graph = tg.parse("tg 1\n" .. text)
    return tg.reduce(graph, {
        test = function(candidate)
            return #candidate:ops() == #graph:ops() and also(candidate)
        end,
    })
end

local heads = "input x: f32[6, 10, 64] = randn(seed=1)\ninput bias: f32[16] = randn(seed=2)\n"
    .. "split = view(x, [60, 4, 16])\ny = add(split, bias)\noutput y"
local small = reduced(heads, function(candidate)
    return candidate:node("y").shape[3] >= 3
end)
assert(table.concat(small:node("y").shape, " ") == "1 1 3", small:text())

local symbolic = "size n = 200\ninput x: f32[n, 3] = randn(seed=1)\ny = cat([x, x])\nz = view(y, [6*n])\noutput z"
small = reduced(symbolic, function(candidate)
    return candidate:text():find "f32%[n" and candidate:node("x").shape[1] > 4
end)
assert(small:text():find "size n = 5\n", small:text())

-- No edit makes a write overlap what it reads.
local shift = tg.parse [[
tg 1
input x: f32[8] = arange()
to = slice(x, 0, 1, 8)
from = slice(x, 0, 0, 7)
kept = clone(from)
y = copy_(to, kept)
output y
]]
local edited, why = shift:edit { bypass = { kept = "from" } }
assert(not edited and why:find "overlap", why)
