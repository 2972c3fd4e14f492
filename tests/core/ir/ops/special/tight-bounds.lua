-- RUN: tgdb lua %s
-- The bound of a long series still catches a small error, in the range of each method.
local tg = require "tg"

local inputs = [[
tg 1
input x: f32[4] = [0.5, 3, 7, 25]
input a: f32[4] = [2, 2, 8, 24]
]]

for _, call in ipairs {
    "digamma(x)",
    "special_zeta(a, x)",
    "igamma(a, x)",
    "i0(x)",
    "special_bessel_j0(x)", -- far out, it divides by a complex number with parts of equal size
    "special_modified_bessel_k1(x)",
    "special_erfcx(x)",
    "special_chebyshev_polynomial_u(x, 4)",
    "special_legendre_polynomial_p(x, 4)",
} do
    local op = call:match "[%w_]+"
    tg.rule {
        name = "spoil-" .. op:gsub("_", "-"),
        pass = "decompose",
        op = op,
        rewrite = function(node, b)
            return b:mul(node, 1.001)
        end,
    }
    local result = tg.diff(tg.parse(inputs .. "y = " .. call .. "\noutput y\n"), { on = "interp" })
    assert(result.verdict == "bug" and result.worst.wrong == 4, call .. " has a loose bound")
end
