local tg = require "tg"

tg.rule { name = "doubled-relu", pass = "decompose", op = "relu",
          rewrite = function(node, b) return b:mul(node.args[1], 2) end }
