-- The later bug would give a smaller graph, but the first one is held on to, and the other is handed over.
-- RUN: tgdb lua %s
local failure = require "tg.reduce.failure"
local tg = require "tg"

tg.rule {
    name = "after-a-sine",
    op = "exp",
    rewrite = function(node, b)
        return node.args[1].op ~= "input" and b:mul(node, 2) or nil
    end,
}

tg.rule {
    name = "always",
    op = "cos",
    rewrite = function(node, b)
        return b:add(node, 1)
    end,
}

local graph = tg.parse "tg 1\ninput x: f32[8] = randn(seed=1)\na = sin(x)\nb = exp(a)\nc = sum(b)\nd = cos(c)\noutput d"
local other
local options = failure.options_for(graph, tg.diff(graph, { on = "interp" }), { on = "interp" }, function(candidate)
    other = candidate
end)
assert(options.suspect == "b")
options.strategies = {
    {
        name = "cut-the-start",
        run = function(search)
            return search.graph:node "c" and search:try { cut = { "c" } }
        end,
    },
    table.unpack(tg.strategies),
}
local small = tg.reduce(graph, options)
assert(#small:ops() == 2 and small:node("b").op == "exp", small:text())
assert(#other:ops() == 1 and other:node("d").op == "cos", other:text())
