-- Many windows are added up in bf16. That excuses the roundings of a short sum, and not 10%.
-- RUN: tgdb lua %s
local tg = require "tg"

local graph = tg.parse "tg 1\ninput g: bf16[65, 64] = rand(seed=1)\ny = unfold_backward(g, [128], 0, 64, 1)\noutput y\n"
assert(tg.diff(graph, { on = "cpu" }).verdict ~= "bug")

tg.rule { name = "high", pass = "decompose", op = "unfold_backward", rewrite = function(node, b)
    local parts = b:_to_copy(node.args[1], { dtype = "f32" })
    local sums = node.dtype == "bf16" and b:unfold_backward(parts, { 128 }, 0, 64, 1)
    local middle = sums and b:mul(b:slice(sums, 0, 48, 80), 1.1)
    return sums and b:_to_copy(b:slice_scatter(sums, middle, 0, 48, 80), { dtype = "bf16" })
end }
assert(tg.diff(graph, { on = "cpu" }).verdict == "bug")
