-- A skipped cast to a half is `precision`, also from f64, which is rounded to f32 on its way. More than that is a bug.
-- RUN: tgdb lua %s
local tg = require "tg"

local TEXT = "tg 1\ninput x: %s[500] = randn(seed=1)\nh = _to_copy(x, dtype=%s)\ny = _to_copy(h, dtype=%s)\noutput y\n"
local factor
tg.rule { name = "skip", op = "_to_copy", rewrite = function(node, b)
    return node.name == "y" and b:mul(node.args[1].args[1], factor)
end }

for _, wide in ipairs { "f32", "f64" } do
    for _, half in ipairs { "f16", "bf16" } do
        for own, verdict in pairs { [1] = "precision", [1.01] = "bug" } do
            factor = own
            local result = tg.diff(tg.parse(TEXT:format(wide, half, wide)), { on = "cpu" })
            assert(result.verdict == verdict, ("%s %s %s: %s"):format(wide, half, own, result.verdict))
        end
    end
end
