-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule {
    name = "one-more",
    op = "add",
    rewrite = function(node, b)
        if node.args[2] == 10 then
            return b:add(b:add(node.args[1], 10), 1, { alpha = 2 })
        end
    end,
}
local graph = tg.parse "tg 1\ninput x: i64[] = 0\ny = add(x, 10)\ndeclined = add(x, 5)\noutput y, declined"
local outputs = tg.run(graph, { on = "interp" }).outputs
assert(outputs[1].values[1] == 12 and outputs[2].values[1] == 5)
assert(tg.run(graph, { on = "ref" }).outputs[1].values[1] == 10, "the reference ignores user rules")
