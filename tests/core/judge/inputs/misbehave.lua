-- Kernels that write where they should not, or give another result each time, on the target in arg[1].
local tg = require "tg"

local graph = tg.parse "tg 1\ninput x: f32[40] = randn(seed=1)\ny = neg(x)\nz = cumsum(x, 0)\noutput y, z\n"

local function diff_with(statement)
    tg.patch_kernel {
        name = "misbehave",
        edit = function(kernel)
            return kernel.name:find "neg" and (kernel.source:gsub("(out0%[[^\n]*;)", "%1 " .. statement))
        end,
    }
    return tg.diff(graph, { on = arg[1] })
end

for _, place in ipairs { "40", "-1" } do
    local result = diff_with(("out0[%s] = 1;"):format(place))
    local said = result.cause .. " " .. result.detail
    assert(result.verdict == "crash" and result.node == "y" and said:find "a write outside a buffer", said)
end

local stray = diff_with "if (i0 == 39) ((float *)in0)[39] = 7;"
assert(stray.verdict == "bug" and stray.kernel == "k0_neg" and stray.node == "y", stray.kernel)
assert(stray.worst.value == "x" and stray.worst.got == 7 and not stray.varies)

local clock = arg[1] == "cuda" and "clock64()"
    or "({ long now[2]; int clock_gettime(); clock_gettime(1, now); now[1]; })"
local varying = diff_with(("out0[i0] = (float)(%s %%%% 1000003);"):format(clock))
assert(varying.verdict == "bug" and varying.varies == arg[1])
