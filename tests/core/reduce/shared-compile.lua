-- Small candidates share one run of a slow compiler, which gives the same graph in fewer trials.
-- RUN: tgdb lua %s %S/needs.tg %S/inputs/long_rows.lua
local failure = require "tg.reduce.failure"
local tg = require "tg"

dofile(arg[2])
local graph = tg.load(arg[1])
local first = tg.diff(graph, { on = "cpu" })

local function reduced(flags)
    flags.on = "cpu"
    return tg.reduce(graph, failure.options_for(graph, first, flags, print))
end

local alone, by_one = reduced { jobs = 2 }
local shared, by_many = reduced { compiles_slowly = true }
local parallel, by_both = reduced { compiles_slowly = true, jobs = 3 }
assert(shared:text() == alone:text() and parallel:text() == alone:text(), shared:text())
assert(by_many.trials < by_one.trials - 10 and by_both.trials == by_many.trials, by_many.trials .. " " .. by_one.trials)
assert(table.concat(by_many.needs) == table.concat(by_one.needs))
