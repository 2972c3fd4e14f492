-- The reduction: strategies propose edits, and a smaller graph that passes the test is kept.
local core = require "tg.core"
local default_strategies = require "tg.reduce.strategies"
local find_needs = require "tg.reduce.needs"
local new_search = require "tg.reduce.search"
local new_trials = require "tg.reduce.trials"

---@class tg.ReduceOptions
---@field test fun(candidate: tg.Graph): any, boolean? truthy while the candidate is still interesting.
---The result of tg.diff also shows where to crop. A second result of true says that it fails in another way
---@field accepts fun(candidate: tg.Graph, finding: any): boolean? has the last word on what `test` found.
---It runs in this process and in a fixed order, so it may keep state
---@field screen fun(candidates: tg.Graph[], best: tg.Graph): integer, boolean how many of them, from the first, are
---seen not to be interesting by one look at all; and whether it had that look
---@field strategies tg.Strategy[]? tg.strategies by default
---@field suspect string? the name of a node to try first on its own
---@field jobs integer? trials at once; -j, or else 1
---@field is_timed boolean? `test` runs in a copy of the process, where it may hang or crash
---@field repeats integer? of the test, to see whether the failure is flaky
---@field skips_needs boolean? it is not asked what the failure needs
---@field complaint string? the error if the graph itself is not interesting
---@field on_progress fun(best: tg.Graph, trials: integer)? called for each better graph
---@field on_trial fun(best: tg.Graph, trials: integer)? called after each other trial

---@class tg.ReduceStatistics
---@field trials integer
---@field needs string[]
---@field passing tg.Graph? the nearest graph that passes
---@field flaky number? the share of runs in which the failure shows, if not all

local USUAL_REPEATS, FLAKY_SAMPLE, MOST_ATTEMPTS, CHANCE_OF_A_MISS = 6, 20, 30, 0.01

---@param graph tg.Graph
---@param options tg.ReduceOptions
---@return any finding
---@return integer retries
---@return number seconds of one run
local function first_finding(graph, options)
    local retries = 0
    while retries <= (options.repeats or USUAL_REPEATS) do
        local started = core.clock()
        local finding = options.test(graph)
        if finding then
            return finding, retries, core.clock() - started
        end
        retries = retries + 1
    end
    error(options.complaint or "nothing to reduce: the test does not find the graph itself interesting", 0)
end

---@param search tg.Search
---@param runs integer
---@return number share of the runs in which the best graph is interesting
local function share_failing(search, runs)
    local failing = 0
    for _ = 1, runs do
        failing = failing + (search.options.test(search.graph) and 1 or 0)
    end
    search.runner.count = search.runner.count + runs
    return runs > 0 and failing / runs or 1
end

---Shrinks a graph for as long as `options.test` finds it interesting. A flaky failure may have
---hidden in any trial, so then the search is repeated with several attempts at each.
---@param graph tg.Graph
---@param options tg.ReduceOptions
---@return tg.Graph smallest
---@return tg.ReduceStatistics
return function(graph, options)
    if type(options) ~= "table" or type(options.test) ~= "function" then
        error("tg.reduce needs a table of options with a function 'test'", 2)
    end
    local finding, retries, seconds = first_finding(graph, options)
    local trials <close> = new_trials(options, seconds)
    local search, strategies = new_search(graph, finding, options, trials), options.strategies or default_strategies
    trials.count = trials.count + retries
    search:exhaust(strategies)
    local statistics = {}
    if retries > 0 or share_failing(search, options.repeats or USUAL_REPEATS) < 1 then
        statistics.flaky = math.min(math.max(share_failing(search, FLAKY_SAMPLE), 0.05), 0.95)
        trials.attempts = math.min(math.ceil(math.log(CHANCE_OF_A_MISS, 1 - statistics.flaky)), MOST_ATTEMPTS)
        trials.rejected = {}
        search:exhaust(strategies)
    end
    statistics.needs = {}
    if not options.skips_needs then
        statistics.needs, statistics.passing = find_needs(search)
    end
    statistics.trials = trials.count
    return search.graph, statistics
end
