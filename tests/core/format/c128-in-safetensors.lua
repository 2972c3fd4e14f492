-- The format has no C128, and other readers refuse a whole file that names it as a dtype.
-- RUN: { tgdb lua %s && head -c 120 saved.*.safetensors | tr -cd '[:print:]'; } |& FileCheck %s
-- CHECK: {"__metadata__":{"x":"C128"},"x":{"dtype":"F64","shape":[40000,2],
local tg = require "tg"

local graph = tg.parse(("tg 1\ninput x: c128[40000] = [%s]\noutput x"):format(string.rep("1.5-2j", 40000, ", ")))
assert(graph:save "saved.tg")
assert(tg.load("saved.tg"):text() == graph:text())
