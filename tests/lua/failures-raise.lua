-- RUN: tgdb lua %s %R/tests/inputs/small.tg
local tg = require "tg"

local function assert_raises(wanted, ...)
    local ok, message = pcall(...)
    assert(not ok and tostring(message):find(wanted, 1, true), message)
end

local graph = tg.load(arg[1])
assert_raises("absent.tg", tg.load, "absent.tg")
assert_raises("unknown op", tg.parse, "tg 1\ny = nonsense()\noutput y")
assert_raises("no target 'gpu'", tg.run, graph, { on = "gpu" })
assert_raises("tg.graph", tg.diff, "not a graph")
assert_raises("did you mean 'gelu'", tg.rule, { name = "r", op = "gleu", rewrite = print })
assert_raises("rules rewrite graphs", tg.rule, { name = "r", pass = "loops", rewrite = print })
assert_raises("'edit'", tg.patch_kernel, { name = "p" })
assert_raises("'test'", tg.reduce, graph, {})
