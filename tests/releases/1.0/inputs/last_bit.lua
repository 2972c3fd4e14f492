-- Moves each sum by an ulp or two, as another order of its terms might.
local tg = require "tg"

tg.rule { name = "last-bit", pass = "decompose", op = "sum",
          rewrite = function(node, b) return b:mul(node, 1 + 2 ^ -23) end }
