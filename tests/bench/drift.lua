-- Makes one activation 1% too large, for timing a reduction on a built-in target.
-- It is the only relu of the test transformer, and the tanh in GPT-2's eighth block.
local tg = require "tg"

tg.rule {
    name = "drift",
    rewrite = function(node, b)
        return (node.name == "relu" or node.name == "tanh_7") and b:mul(node, 1.01) or nil
    end,
}
