-- RUN: exits 2 tgdb diff %R/tests/inputs/small.tg --on cpu --load %s |& FileCheck %s
-- CHECK: rule 'careless-cast' replaced 'a', which is f32[n, 3], by f64[n, 3]
local tg = require "tg"

tg.rule {
    name = "careless-cast",
    op = "neg",
    rewrite = function(node, b)
        return b:to(node.args[1], "f64")
    end,
}
