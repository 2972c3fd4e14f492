-- Swapped operands, a bias added after the product, and another order of summation are no findings.
-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule { name = "swap", op = "mul", rewrite = function(node, b)
    return b:mul(node.args[2], node.args[1])
end }
tg.rule { name = "late-bias", op = "addmm", rewrite = function(node, b)
    return b:add(b:mm(node.args[2], node.args[3]), node.args[1])
end }
tg.rule { name = "backwards", op = "sum", rewrite = function(node, b)
    return b:sum(b:flip(node.args[1], { 1 }), { 1 })
end }

for _, dtype in ipairs { "f16", "bf16", "f32", "f64" } do
    local text = "tg 1\ninput x: T[9, 70] = randn(seed=1)\ninput w: T[70, 70] = randn(seed=2)\n"
        .. "input bias: T[70] = randn(seed=3)\na = addmm(bias, x, w)\nb = mul(a, x)\nc = sum(b, [1])\noutput c\n"
    local verdict = tg.diff(tg.parse((text:gsub("T", dtype))), { on = "cpu" }).verdict
    assert(verdict == "exact" or verdict == "noise", dtype .. " " .. verdict)
end
