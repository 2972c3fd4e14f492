-- A seed gives one graph, which survives being written out, and the graphs reach far into the table.
-- RUN: tgdb lua %s
local tg = require "tg"

local is_reached, reached = {}, 0
for seed = 1, 300 do
    local graph = tg.generate(seed)
    assert(graph:digest() == tg.generate(seed):digest() and graph:digest() ~= tg.generate(seed + 1):digest())
    assert(tg.parse(graph:text()):text() == graph:text(), graph:text())
    for _, op in ipairs(graph:ops()) do
        reached, is_reached[op.op] = reached + (is_reached[op.op] and 0 or 1), true
    end
end
assert(reached > #tg.ops() // 3, reached)
