-- RUN: exits 2 tgdb diff %R/tests/inputs/small.tg --on cpu --load %s |& FileCheck %s
-- CHECK: rule 'careless-removal' removed 's', which is still used by 'y'
local tg = require "tg"

tg.rule {
    name = "careless-removal",
    op = "sum",
    rewrite = function()
        return tg.none
    end,
}
