-- The `reduce` command: chooses the test, and keeps the best graph so far on disk.
local same_failure = require "tg.failure"
local tg = require "tg"

---@class tg.ReduceFlags
---@field output string
---@field passing string? where the nearest passing graph goes
---@field others string[] where other failures may go
---@field on string
---@field against string
---@field test string?
---@field test_exit integer
---@field script string?
---@field strict boolean
---@field rtol number?
---@field atol number?
---@field shows_progress boolean

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@return tg.ReduceOptions
local function by_command(graph, flags)
    local function test(candidate)
        local status, printed = tg.test_with(candidate, flags.test)
        if candidate == graph and status ~= flags.test_exit then
            local ending = status < 0 and "runs past the timeout" or ("exits %d"):format(status)
            local message = "nothing to reduce: the test %s on the graph itself, where exit %d is interesting\n%s"
            error((message:format(ending, flags.test_exit, printed:sub(-500)):gsub("%s+$", "")), 0)
        end
        return status == flags.test_exit
    end
    return { test = test }
end

---@param path string
---@return tg.ReduceOptions
local function by_script(path)
    local options = dofile(path)
    if type(options) ~= "table" or type(options.test) ~= "function" then
        error(path .. " must return a table of options with a function 'test'", 0)
    end
    return options
end

---@param path string
---@return fun(graph: tg.Graph) save also removes the data file of the graph before
local function saver_to(path)
    local data_file
    return function(graph)
        local superseded = data_file
        data_file = graph:save(path)
        if superseded and superseded ~= data_file then
            os.remove(superseded)
        end
    end
end

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@param others string[] gets the paths of the other failures
---@return tg.ReduceOptions? options
---@return table? first
local function choose_test(graph, flags, others)
    if flags.script or flags.test then
        return flags.script and by_script(flags.script) or by_command(graph, flags)
    end
    return same_failure(graph, flags, function(other)
        local path = flags.others[#others + 1]
        if path then
            other:save(path)
            others[#others + 1] = path
        end
    end)
end

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@return table summary only the verdict and its note, if the graph does not fail
---@return tg.Graph? smallest
---@return table? first the graph's own diff, unless the user gave the test
return function(graph, flags)
    local started, others, save = tg.clock(), {}, saver_to(flags.output)
    local options, first = choose_test(graph, flags, others)
    if not options then
        return { verdict = first.verdict, note = first.note }
    end
    local function on_progress(best, trials)
        save(best)
        if flags.shows_progress then
            io.stderr:write(("%d ops after %d trials and %.1f s\n"):format(#best:ops(), trials, tg.clock() - started))
        end
        if options.on_progress then
            options.on_progress(best, trials)
        end
    end
    local smallest, statistics = tg.reduce(graph, setmetatable({ on_progress = on_progress }, { __index = options }))
    save(smallest)
    local passing = statistics.passing and flags.passing
    if passing then
        statistics.passing:save(passing)
    end
    local summary = {
        verdict = first and first.verdict or "interesting",
        trials = statistics.trials,
        ops = #smallest:ops(),
        ops_before = #graph:ops(),
        output = flags.output,
        needs = statistics.needs,
        passing = passing,
        others = others,
        seconds = tg.clock() - started,
    }
    return summary, smallest, first
end
