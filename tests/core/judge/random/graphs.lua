-- Random graphs that lean toward views, mutation, odd sizes and mixed dtypes must give no finding.
-- Usage: graphs.lua TARGET FIRST_SEED COUNT
-- RUN: tgdb lua %s interp 1 400
-- RUN: tgdb lua %s interp:functionalize 401 150
-- RUN: tgdb lua %s cpu 551 40
local tg = require "tg"

local target, first_seed, count = arg[1], tonumber(arg[2]), tonumber(arg[3])
local random_text = dofile(arg[0]:gsub("[^/]*$", "inputs/generator.lua"))

local function verdict(candidate)
    local ran, result = pcall(tg.diff, candidate, { on = target })
    return ran and result.verdict or result
end

local counts, findings = { exact = 0, noise = 0, invalid = 0 }, 0
for seed = first_seed, first_seed + count - 1 do
    math.randomseed(seed)
    local graph = tg.parse(random_text { "n", 5, 37, 300 })
    local found = pcall(tg.run, graph) and verdict(graph) or "invalid"
    if counts[found] then
        counts[found] = counts[found] + 1
    else
        findings = findings + 1
        local small = tg.reduce(graph, {
            test = function(candidate)
                return verdict(candidate) == found
            end,
        })
        print(("seed %d on %s: %s\n%s"):format(seed, target, found, small:text():sub(1, 1500)))
    end
end
print(("%d exact, %d noise, %d findings, %d invalid"):format(counts.exact, counts.noise, findings, counts.invalid))
assert(findings == 0, "there are findings")
assert(counts.invalid < count * 0.1, "too few graphs were valid")
