local tg = require "tg"

tg.rule { name = "skipped-rounding", pass = "decompose", op = "_to_copy",
          rewrite = function(node, b)
              if node.dtype == "f32" then
                  return b:clone(node.args[1].args[1])
              end
          end }
