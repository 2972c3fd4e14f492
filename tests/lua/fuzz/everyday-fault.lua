-- REQUIRES: !quick
-- RUN: exits 1 tgdb fuzz --on interp --count 1000 --load %s |& FileCheck %s
-- CHECK: bug: decompose: fmod-for-remainder
local tg = require "tg"

tg.rule {
    name = "fmod-for-remainder",
    op = "remainder",
    rewrite = function(node, b)
        return b:fmod(node.args[1], node.args[2])
    end,
}
