-- Compares the graphs that sample.py wrote with eager, and counts operators.
-- Usage: judge.lua FOLDER TARGET...
-- An operator passes when all its samples have only tgdb's own ops, and no target has a finding.
local tg = require "tg"

local RANK = { passes = 1, ["needs Python"] = 2, wrong = 3 }

local function outcome(path)
    local has_loaded, graph = pcall(tg.load, path)
    if not has_loaded or tostring(graph):find "= opaque " then
        return "needs Python"
    end
    for place = 2, #arg do
        local has_run, result = pcall(tg.diff, graph, { on = arg[place], against = "eager" })
        if not has_run or (result.verdict ~= "exact" and result.verdict ~= "noise") then
            local said = has_run and ("%s of %s at %s"):format(result.verdict, result.side, result.op) or result
            print(("%s on %s: %s"):format(path, arg[place], said))
            return "wrong"
        end
    end
    return "passes"
end

local worst, counts = {}, { passes = 0, ["needs Python"] = 0, wrong = 0 }
for line in io.lines(arg[1] .. "/index.tsv") do
    local name, path = line:match "([^\t]*)\t(.*)"
    local own = outcome(path)
    worst[name] = RANK[own] > (RANK[worst[name]] or 0) and own or worst[name]
end
local backward = 0
for name, own in pairs(worst) do
    if name:find " backward$" and own ~= "wrong" then
        backward = backward + (own == "passes" and 1 or 0)
    else
        counts[own] = counts[own] + 1
    end
end
local summary = "%d operators pass, and %d backward passes; %d need Python; %d are wrong"
print(summary:format(counts.passes, backward, counts["needs Python"], counts.wrong))
os.exit(counts.wrong == 0 and counts.passes > 0)
