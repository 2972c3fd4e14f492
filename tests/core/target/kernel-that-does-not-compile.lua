-- RUN: exits 1 tgdb diff %R/tests/inputs/small.tg --on cpu --load %s |& FileCheck %s
-- CHECK: crash:
-- CHECK: this kernel is broken
local tg = require "tg"

tg.patch_kernel {
    name = "broken",
    edit = function(kernel)
        return "#error this kernel is broken\n" .. kernel.source
    end,
}
