-- RUN(2): tgdb diff %S/../inputs/small.tg --on cpu --load %s
-- CHECK: rule 'careless-removal' removed 's', which is still used by 'y'
local tg = require "tg"

tg.rule {
    name = "careless-removal",
    op = "sum",
    rewrite = function()
        return tg.none
    end,
}
