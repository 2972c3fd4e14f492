-- A fault on the GPU alone: a kernel that should call erf calls tanh.
--   tgdb diff attention.tg --on cuda --against cpu --load wrong_cuda_kernel.lua
local tg = require "tg"

tg.patch_kernel {
    name = "tanh-for-erf",
    edit = function(kernel)
        if kernel.target == "cuda" then
            return (kernel.source:gsub("erff%(", "tanhf("))
        end
    end,
}
