-- Random graphs that lean toward views, mutation, odd sizes and mixed dtypes must give no finding.
-- RUN: tgdb lua %s interp 1 400
-- RUN: tgdb lua %s interp:functionalize 401 150
-- RUN: tgdb lua %s cpu 551 40
local tg = require "tg"

local target, first_seed, count = arg[1], tonumber(arg[2]), tonumber(arg[3])
local random_text = dofile(arg[0]:gsub("[^/]*$", "inputs/generator.lua"))

local findings, judged = 0, 0
for seed = first_seed, first_seed + count - 1 do
    math.randomseed(seed)
    local graph = tg.parse(random_text { "n", 5, 37, 300 })
    local function verdict(candidate)
        local ran, result = pcall(tg.diff, candidate, { on = target })
        return ran and result.verdict or result
    end
    local found = pcall(tg.run, graph) and verdict(graph) or "invalid"
    judged = judged + (found == "invalid" and 0 or 1)
    if found ~= "exact" and found ~= "noise" and found ~= "invalid" then
        findings = findings + 1
        local small = tg.reduce(graph, {
            test = function(candidate)
                return verdict(candidate) == found
            end,
        })
        print(("seed %d on %s: %s\n%s"):format(seed, target, found, small:text():sub(1, 1500)))
    end
end
assert(findings == 0, findings .. " findings")
assert(judged > count * 0.9, "too few graphs were valid")
