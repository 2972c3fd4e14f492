-- Of forty uses of a rule, the one that is off by a part in 10,000 is found in a few runs.
-- RUN: tgdb lua %s %S/inputs/chain.lua
local tg = require "tg"

tg.rule {
    name = "scaled-tanh",
    op = "tanh",
    rewrite = function(node, b)
        return b:mul(node, node.name == "t23" and 1.0001 or 1)
    end,
}
local found = tg.bisect(dofile(arg[1]), { on = "interp" })
assert(found.verdict == "bug" and found.pass == "decompose" and found.rule == "scaled-tanh", found.rule)
assert(found.at == "t23" and found.node == "t23" and #found.together_with == 0, found.at)
assert(found.trials <= 10, found.trials)
assert(found.worst.pattern:find "too large by 0.0001 of its value", found.worst.pattern)
