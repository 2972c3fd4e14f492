-- RUN(1): tgdb diff %S/../inputs/small.tg --on cpu --load %s
-- CHECK: crash:
-- CHECK: this kernel is broken
local tg = require "tg"

tg.patch_kernel {
    name = "broken",
    edit = function(kernel)
        return "#error this kernel is broken\n" .. kernel.source
    end,
}
