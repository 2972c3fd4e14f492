-- tanh(-9) is one ulp from -1. A negative number to that power is NaN, and to the power of -1 it is not.
-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule { name = "saturate", op = "tanh", rewrite = function(node, b)
    return b:sign(node.args[1])
end }

local function verdict_at(x)
    local text = "tg 1\ninput x: f32[] = %d\ninput base: f32[] = -2\ne = tanh(x)\ny = pow(base, e)\noutput y"
    return tg.diff(tg.parse(text:format(x)), { on = "cpu" }).verdict
end

assert(verdict_at(-9) == "noise")
assert(verdict_at(-5) == "bug")
