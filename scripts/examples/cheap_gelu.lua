-- A rewrite that looks harmless: tanh in place of erf is off by about 1 part in 1000.
--   tgdb diff attention.tg --on cpu --load cheap_gelu.lua
local tg = require "tg"

tg.rule {
    name = "cheap-gelu",
    pass = "decompose",
    op = "gelu",
    rewrite = function(node, b)
        return b:gelu(node.args[1], { approximate = "tanh" })
    end,
}
