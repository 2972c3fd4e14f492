-- RUN: tgdb lua %s %R/tests/inputs/small.tg
local tg = require "tg"

local node = tg.load(arg[1]):node "s"
collectgarbage()
collectgarbage()
assert(node.args[1].args[1].name == "a")
