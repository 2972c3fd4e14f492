-- Each hazard imports without an opaque op, and gives eager's result on ref and on cpu.
-- REQUIRES: torch
-- RUN: tgdb lua %s %S/inputs/hazards
local tg = require "tg"

local count = 0
for line in io.lines(arg[1] .. "/inductor.tsv") do
    local name = line:match "^(%S+)"
    if name ~= "case" then
        local graph = tg.load(("%s/%s.py"):format(arg[1], name))
        assert(not graph:text():find "= opaque ", name)
        for _, target in ipairs { "ref", "cpu" } do
            local verdict = tg.diff(graph, { on = target, against = "eager" }).verdict
            assert(verdict == "exact" or verdict == "noise", ("%s on %s: %s"):format(name, target, verdict))
        end
        count = count + 1
    end
end
assert(count == 29)
