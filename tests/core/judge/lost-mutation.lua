-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule {
    name = "out-of-place",
    pass = "functionalize",
    op = "add_",
    rewrite = function(node, b)
        return b:add(node.args[1], node.args[2])
    end,
}
local graph = tg.parse "tg 1\ninput x: f32[2] = ones()\nw = add_(x, 1)\ny = neg(w)\noutput y"
assert(tg.diff(graph, { on = "cpu" }).verdict == "bug")
