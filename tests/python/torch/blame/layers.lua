-- Bisection names the layer that a planted fault needs, and tries none that the compile does not use.
-- REQUIRES: torch
-- RUN: tgdb lua %s --load-python %S/inputs/planted.py
local tg = require "tg"

local function check(pass, rule, text)
    local blame = tg.bisect(tg.parse("tg 1\n" .. text .. "\noutput y\n"), { on = "inductor" })
    assert(blame.pass == pass and blame.rule == rule, ("%s: %s for %s"):format(blame.pass, blame.rule, pass))
    assert(not blame.defined_at)
    return blame
end

-- No setting turns off the pass that has this pattern.
local early = check(
    "pattern",
    "pointless_permute_pair",
    "input x: f32[2, 3] = full(2)\na = permute(x, [1, 0])\nb = permute(a, [1, 0])\ny = asinh(b)"
)
assert(early.trials <= 6, early.trials)
check(
    "layout optimisation",
    nil,
    "input x: f32[1, 2, 3, 3] = full(0.25)\ninput w: f32[2, 2, 1, 1] = ones()\nc = conv2d(x, w)\ny = tan(c)"
)
check(
    "padding",
    nil,
    "option disable_padding_cpu = false\ninput x: f32[2, 1027] = full(2)\ninput w: f32[1027, 1] = ones()\n"
        .. "a = sinh(x)\ny = mm(a, w)"
)
check("precision casts", nil, "input x: f16[2] = full(2)\ny = cosh(x)")
check("cse", nil, "option history.backward = true\ninput x: f32[2] = full(2)\ny = atan(x)")
