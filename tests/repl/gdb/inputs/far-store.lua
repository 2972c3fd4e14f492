-- Every kernel writes far outside its buffer. Under cuda-gdb, a store to address 0 would not fault.
local tg = require "tg"

tg.patch_kernel {
    name = "far-store",
    edit = function(kernel)
        return (kernel.source:gsub("%) {\n", ") {\n    out0[1LL << 40] = 1;\n", 1))
    end,
}
