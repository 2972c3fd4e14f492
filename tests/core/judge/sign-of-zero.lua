-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule {
    name = "zero-minus",
    op = "neg",
    rewrite = function(node, b)
        return b:rsub(node.args[1], 0.0)
    end,
}
local result = tg.diff(tg.parse "tg 1\ninput x: f32[2] = [1, 0]\ny = neg(x)\noutput y", { on = "cpu" })
assert(result.verdict == "bug" and result.node == "y" and result.worst.index[1] == 1)
