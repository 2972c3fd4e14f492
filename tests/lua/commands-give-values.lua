-- RUN: tgdb lua %s %R/tests/inputs/small.tg
local tg = require "tg"

local graph = tg.load(arg[1])
assert(tg.run(graph, { on = "cpu" }).outputs[1].values[4] == 15)
assert(tg.diff(graph, { on = "cpu", against = "interp" }).verdict == "exact")
assert(tg.value(graph, "amax(a[1])", { on = "cpu" }).values[1] == -3)
assert(tg.lower(graph, { on = "cuda" }).kernels[1].source:find "__global__")
assert(tg.lower(graph, { to = "fuse" }).pass == "fuse")
assert(#tg.ops() > 80)
