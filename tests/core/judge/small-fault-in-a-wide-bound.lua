-- A fault stays a bug where its kernel's bound, or a rounding that could be skipped, would cover it.
-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule { name = "biased", op = "var", rewrite = function(node, b)
    return node.dtype == "f16" and b:var(node.args[1], { 1 }, false, true)
end }
tg.rule { name = "rough", op = "gelu", rewrite = function(node, b)
    return b:gelu(node.args[1], { approximate = "tanh" })
end }

for dtype, rule in pairs { f16 = "biased", f32 = "rough" } do
    local text = "tg 1\ninput x: %s[14, 67] = randn(seed=1)\nfar = add(x, 300)\nv = var(far, [1], keepdim=true)\n"
        .. "d = div(x, v)\ny = %s(d)\noutput y\n"
    local found = tg.bisect(tg.parse(text:format(dtype, dtype == "f32" and "gelu" or "neg")), { on = "cpu" })
    assert(found.verdict == "bug" and found.rule == rule and found.node == found.at, dtype .. " " .. found.verdict)
end
