-- A safetensors file keeps the key __metadata__ for itself.
-- RUN: { tgdb lua %s && cat saved.tg; } |& FileCheck %s
-- CHECK: "__metadata__:tensor"
local tg = require "tg"

local numbers = string.rep("7", 40000, ", ")
local graph = tg.parse(("tg 1\ninput __metadata__: i8[40000] = [%s]\noutput __metadata__"):format(numbers))
assert(graph:save "saved.tg")
assert(tg.load("saved.tg"):text() == graph:text())
