-- Each rule is right alone: the second is wrong only on what the first builds.
-- RUN: tgdb lua %s %S/inputs/chain.lua
local tg = require "tg"

tg.rule {
    name = "double-and-halve",
    op = "gelu",
    rewrite = function(node, b)
        return node.name == "g17" and b:ldexp(b:mul(node, 2), b:full({}, -1))
    end,
}
tg.rule {
    name = "drop-doubling",
    pass = "simplify",
    op = "mul",
    rewrite = function(node)
        local factor = node.args[2]
        return factor.op == "tg.const" and factor.args[1] == 2 and node.args[1]
    end,
}
local found = tg.bisect(dofile(arg[1]), { on = "interp" })
assert(found.pass == "simplify" and found.rule == "drop-doubling", found.rule)
assert(#found.together_with == 1 and found.together_with[1].rule == "double-and-halve")
