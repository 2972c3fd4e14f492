-- RUN: tgdb lua %s
-- PyTorch eager refuses each of these calls, and so must tgdb, naming the cause.
local tg = require "tg"

local inputs = [[
tg 1
input x: f32[2, 3] = ones()
input h: f16[2, 3] = ones()
input n: i64[2, 3] = ones()
input u: u8[2, 3] = ones()
input b: bool[2, 3] = ones()
input z: c64[2, 3] = ones()
input turned: f32[2, 3] strides [1, 2] = ones()
]]

local cases = {
    -- Dtypes.
    { "sub(b, b)", "cannot subtract with a bool" },
    { "neg(b)", "not defined for bool" },
    { "gelu(n)", "not defined for i64" },
    { "bitwise_and(x, x)", "not defined for f32" },
    { "lt(z, z)", "not defined for c64" },
    { "mean(n)", "needs floats" },
    { "add(n, n, alpha=0.5)", "alpha is of a higher kind" },
    { "addcdiv(x, n, n)", "cannot divide two integer tensors" },
    { "add(n, n, alpha=true)", "a bool alpha needs bool operands" },
    { "pow(b, b)", "not defined for two bool tensors" },
    { "prims.add(x, h)", "needs tensors of one dtype" },
    { "gcd(x, x)", "not defined for f32" },
    { "heaviside(x, h)", "needs tensors of one dtype" },
    { "polar(h, h)", "not defined for f16" },
    { "special_ndtri(h)", "not defined for f16" },
    { "float_power_(x, 2)", "f64 result cannot be written to f32" },
    { "isclose(x, x, rtol=-1)", "rtol cannot be negative" },
    { "polygamma(-1, x)", "n cannot be negative" },
    { "mvlgamma(x, 0)", "p must be at least 1" },
    { "lerp(x, h, 0.5)", "needs tensors of one dtype" },
    { "lerp(x, x, h)", "needs tensors of one dtype" },
    { "lerp(n, n, 0.5)", "the weight is of a higher kind" },
    { "cumsum(n, 0, dtype=bool)", "cannot accumulate in bool" },
    { "where(x, x, x)", "needs a bool condition" },
    -- Scalars.
    { "clamp(u, 0, 300)", "300 does not fit in u8" },
    { "clamp_max(h, 100000)", "does not fit in f16" },
    { "hardtanh(u)", "negative limit" },
    { "hardtanh(h, 0, 100000)", "does not fit in f16" },
    { "threshold(h, 0, 100000)", "does not fit in f16" },
    { "where(b, u, 300)", "300 does not fit in u8" },
    { "masked_fill(h, b, -1e9)", "does not fit in f16" },
    { "pow(u, 300)", "300 does not fit in u8" },
    { "pow(n, -1)", "no negative integer power" },
    { "arange(0, 2, 0.5, dtype=i64)", "needs finite ends and a step" },
    -- Shapes.
    { "view(turned, [6])", "do not allow this view" },
    { "reshape(x, [4, -1])", "does not hold 6 elements" },
    { "sum(x, [2])", "dim 2 is out of range" },
    { "sum(x, [1, -1])", "given twice" },
    { "select(x, 0, 2)", "index 2 is out of range" },
    { "item(x)", "needs a tensor of one element" },
    -- In place.
    { "add_.Scalar(n, 0.5)", "cannot be written to i64" },
    { "abs_(z)", "cannot work in place on c64" },
    { "cumsum_(x, 0, dtype=f64)", "cannot change the dtype in place" },
}

for _, case in ipairs(cases) do
    local call, cause = case[1], case[2]
    local ok, message = pcall(tg.parse, inputs .. "y = " .. call .. "\noutput y\n")
    assert(not ok, call .. " was accepted")
    assert(message:find(cause, 1, true), call .. " gave: " .. message)
end
