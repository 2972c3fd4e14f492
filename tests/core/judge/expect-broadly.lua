-- In bf16, an expectation that is 10% off fails, though each element alone is excusable. One that is 1% off holds.
-- RUN: tgdb lua %s
-- RUN: tgdb run near.tg > /dev/null
-- RUN: exits 1 tgdb run far.tg > /dev/null
local tg = require "tg"

local text = [[
tg 1
input x: bf16[64, 256] = randn(seed=1)
input w: bf16[256, 256] = randn(seed=2)
h = matmul(x, w)
g = gelu(h)
n = layer_norm(g, [256])
p = matmul(n, w)
y = mean(p, [0])
output y
]]
local right = tg.run(tg.parse(text), { on = "ref" }).outputs[1].values
for name, factor in pairs { near = 0.99, far = 0.9 } do
    local values = {}
    for i, value in ipairs(right) do
        values[i] = ("%.4g"):format(value * factor)
    end
    local file <close> = assert(io.open(name .. ".tg", "w"))
    file:write(text, "expect y = [", table.concat(values, ", "), "]\n")
end
