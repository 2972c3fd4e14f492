-- RUN: tgdb lua %s
-- These elementwise calls are refused when they run, since the cause is in a tensor's values.
local tg = require "tg"

local inputs = [[
tg 1
input u: u8[2] = [1, 2]
input h: f16[2] = [1, 2]
input mask: bool[2] = [true, false]
input imaginary: c64[] = 1j
input large: f32[] = 100000
]]

for _, case in ipairs {
    { "masked_fill(u, mask, imaginary)", "does not fit" },
    { "masked_fill(u, mask, large)", "does not fit" },
    { "masked_fill(h, mask, large)", "does not fit" },
    { "special_legendre_polynomial_p(u, large)", "tgdb lacks polynomials of a degree above" },
} do
    local call, cause = case[1], case[2]
    local graph = tg.parse(inputs .. "y = " .. call .. "\noutput y\n")
    local ok, message = pcall(tg.run, graph, { on = "ref" })
    assert(not ok, call .. " was accepted")
    assert(message:find(cause, 1, true), call .. " gave: " .. message)
end
