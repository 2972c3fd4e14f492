-- Joins more tensors than a CUDA kernel can take as arguments, and judges that on a target.
local tg = require "tg"

local lines, names = { "tg 1" }, {}
for i = 1, 4200 do
    names[i] = "x" .. i
    lines[#lines + 1] = ("input x%d: f32[2] = randn(seed=%d)"):format(i, i)
end
lines[#lines + 1] = "y = cat([" .. table.concat(names, ", ") .. "])\noutput y"
local graph = tg.parse(table.concat(lines, "\n"))

for parameters in tg.lower(graph, { on = "cuda" }).text:gmatch "__global__ void [%w_]+(%b())" do
    assert(select(2, parameters:gsub("__restrict__", "")) * 8 <= 4096)
end
print(tg.diff(graph, { on = arg[1] }).verdict)
