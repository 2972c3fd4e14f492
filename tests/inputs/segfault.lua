-- Every kernel writes through a null pointer.
local tg = require "tg"

tg.patch_kernel {
    name = "null-store",
    edit = function(kernel)
        return (kernel.source:gsub("%) {\n", ") {\n    *(volatile int *)0 = 1;\n", 1))
    end,
}
