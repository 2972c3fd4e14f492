-- Every kernel spins for ever, before its first loop.
local tg = require "tg"

tg.patch_kernel {
    name = "endless-loop",
    edit = function(kernel)
        return (kernel.source:gsub("\n *for %(", "\n    for (;;) *(volatile char *)out0 = 1;%0", 1))
    end,
}
