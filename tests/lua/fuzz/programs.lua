-- The programs for Inductor reach each block and each kind of history, and neighbours can share a compile.
-- RUN: tgdb lua %s
local blocks = require "tg.fuzz.blocks"
local core = require "tg.core"
local programs = require "tg.fuzz.programs"
local tg = require "tg"

local is_reached, drawn, shared = {}, 0, 0
for batch = 0, 79 do
    local first
    for seed = batch * programs.NEIGHBOURS, (batch + 1) * programs.NEIGHBOURS - 1 do
        local graph = programs.draw(seed, 1)
        if graph then
            first, drawn = first or graph, drawn + 1
            assert(graph:digest() == programs.draw(seed, 1):digest())
            assert(tg.parse(graph:text()):text() == graph:text(), graph:text())
            shared = shared + select(2, core.side_by_side({ graph }, first))
            for _, name in ipairs(graph:options()) do
                is_reached[name] = true
            end
            for _, op in ipairs(graph:ops()) do
                is_reached[op.op] = true
            end
        end
    end
end
assert(drawn > 700 and shared > 0.8 * drawn, ("%d drawn, %d shared"):format(drawn, shared))
for name in ("backward checkpointed earlier_call earlier_size.n earlier_numbers"):gmatch "%S+" do
    assert(is_reached["history." .. name], name)
end
for _, block in ipairs(blocks) do
    for op in block[1]:gmatch "= ([%w_]+)%(" do
        assert(is_reached[op] or op == "randint" or op == "full", op)
    end
end
