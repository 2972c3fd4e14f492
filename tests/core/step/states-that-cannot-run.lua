-- Between the patch that calls a helper and the one that defines it, nothing compiles.
-- RUN: tgdb lua %s
local tg = require "tg"

local function patch(name, from, to)
    tg.patch_kernel {
        name = name,
        edit = function(kernel)
            return (kernel.source:gsub(from, to, 1))
        end,
    }
end

patch("call-helper", "= sinf%((v%d+)%)", "= HELPER(%1) + NOTHING")
for k = 1, 4 do
    patch("comment-" .. k, "^", "// " .. k .. "\n")
end
patch("define-helper", "^", "#define HELPER sinf\n#define NOTHING 0\n")
patch("wrong-sign", "= HELPER", "= -HELPER")
local found = tg.bisect(tg.parse "tg 1\ninput x: f32[5] = randn(seed=1)\ny = sin(x)\noutput y\n", { on = "cpu" })
assert(found.rule == "wrong-sign" and found.skipped > 0, found.rule)
