-- RUN: exits 2 tgdb diff %R/tests/inputs/small.tg --on cpu --load %s |& FileCheck %s
-- CHECK: rule 'clumsy' failed on 's'
-- CHECK: out of ideas
local tg = require "tg"

tg.rule {
    name = "clumsy",
    op = "sum",
    rewrite = function()
        error "out of ideas"
    end,
}
