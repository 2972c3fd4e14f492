-- Findings name the turn or the branch, and the reducer works with and without the control op.
-- RUN: tgdb lua %s %R/tests/core/ir/regions
local tg = require "tg"

local loops = tg.load(arg[1] .. "/loops.tg")

local function reread(graph)
    graph:save "saved.tg"
    return tg.load "saved.tg"
end

for _, name in ipairs { "loops", "branches", "associative-scan", "flex-attention" } do
    local graph = tg.load(("%s/%s.tg"):format(arg[1], name))
    assert(reread(graph):text() == graph:text())
    assert(assert(graph:edit {}):text() == assert(reread(graph):edit {}):text())
end

local opened = assert(loops:edit { outputs = { "sum" }, open = { "sum" } })
assert(not opened:text():find "while_loop" and opened:text():find "cond%(")
assert(tg.run(reread(opened)).outputs[1].values[2] == 12)
local last_turn = assert(loops:edit { loop = "last", turn = 3 })
assert(#last_turn:node("last").runs == 1 and tg.run(reread(last_turn)).outputs[1].values[2] == 6)
assert(not loops:edit { loop = "last", turn = 4 })
local endless, why = loops:edit { region = "add_row", bypass = { next = "i" } }
assert(not endless and why:find "it has not ended")

tg.rule {
    name = "keeps-sign",
    op = "neg",
    rewrite = function(node, b)
        return b:clone(node.args[1])
    end,
}
local found = tg.diff(loops, { on = "interp" })
assert(found.verdict == "bug" and found.node == "mirrored.1.y" and found.op == "neg")
assert(found.within == "the true branch of the cond add_row.2.size_of_row, in turn 2 of the while_loop turns")

local function fails(candidate)
    return tg.diff(candidate, { on = "interp", quick = true }).verdict == "bug"
end
local small = tg.reduce(loops, { test = fails })
assert(#small:ops(true) == 1 and small:ops()[1].op == "neg")

local in_a_loop = tg.reduce(loops, {
    test = function(candidate)
        return candidate:text():find "while_loop" and fails(candidate)
    end,
})
assert(#in_a_loop:ops() == 1 and #in_a_loop:ops()[1].runs <= 5, tostring(in_a_loop))
local in_a_map = tg.reduce(loops, {
    test = function(candidate)
        return candidate:text():find "= map" and fails(candidate)
    end,
})
assert(#in_a_map:ops() == 1 and #in_a_map:ops()[1].runs == 1, tostring(in_a_map))
