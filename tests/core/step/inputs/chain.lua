-- Gives a graph of many gelus and tanhs in a row, named g1, t1, g2, ..., with a sum in between.
local tg = require "tg"

local lines = { "tg 1", "input t0: f32[4, 9] = randn(seed=1)" }
for k = 1, 40 do
    local block = "g# = gelu(t@)\ns# = sum(g#, [1], true)\nd# = sub(g#, s#, alpha=0.1)\nt# = tanh(d#)"
    lines[#lines + 1] = block:gsub("#", k):gsub("@", k - 1)
end
return tg.parse(table.concat(lines, "\n") .. "\noutput t40\n")
