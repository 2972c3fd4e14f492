-- A wrong rewrite: triu keeps one diagonal too few, so attention sees one token ahead.
--   tgdb diff attention.tg --on cpu --load wrong_triu.lua
local tg = require "tg"

tg.rule {
    name = "shifted-triu",
    pass = "decompose",
    op = "triu",
    rewrite = function(node, b)
        return b:triu(node.args[1], node.args[2] + 1)
    end,
}
