-- After a round trip through a .tg file, each hazard gets the verdict in inductor.tsv.
-- REQUIRES: torch-2.13
-- RUN: tgdb lua %s %S/inputs/hazards 0
-- RUN: tgdb lua %s %S/inputs/hazards 1
local tg = require "tg"

local allowed = { fine = "exact noise", ["bug or crash"] = "bug crash" }
local number, judged = 0, 0
for line in io.lines(arg[1] .. "/inductor.tsv") do
    local name, expected = line:match "^(%S+)\t([^\t]+)"
    number = number + 1
    if name ~= "case" and expected ~= "-" and number % 2 == tonumber(arg[2]) then
        tg.load(("%s/%s.py"):format(arg[1], name)):save "case.tg"
        local verdict = tg.diff(tg.load "case.tg", { on = "inductor", quick = true }).verdict
        assert((allowed[expected] or expected):find(verdict), ("%s is %s, not %s"):format(name, verdict, expected))
        judged = judged + 1
    end
end
assert(judged >= 10)
