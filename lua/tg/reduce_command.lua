-- The `reduce` command: chooses the test, and keeps the best graph so far on disk.
local tg = require "tg"

---@class tg.ReduceFlags
---@field output string
---@field on string
---@field against string
---@field test string?
---@field test_exit integer
---@field script string?
---@field strict boolean
---@field rtol number?
---@field atol number?
---@field shows_progress boolean

---A candidate must fail as the graph does: the same verdict, on the same side, by the same cause.
---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@return tg.ReduceOptions, string verdict
local function same_failure(graph, flags)
    local sides = { on = flags.on, against = flags.against, rtol = flags.rtol, atol = flags.atol }
    local first = tg.diff(graph, sides)
    if first.verdict ~= "bug" and first.verdict ~= "crash" and not (flags.strict and first.verdict == "precision") then
        error(("nothing to reduce: %s against %s is %s"):format(first.on, first.against, first.verdict), 0)
    end
    sides.quick = true
    local function test(candidate)
        if candidate == graph then
            return true
        end
        -- A bypass can feed an op what it refuses, such as an index out of range.
        local ran, result = pcall(tg.diff, candidate, sides)
        return ran and result.verdict == first.verdict and result.side == first.side and result.cause == first.cause
    end
    return { test = test, suspect = first.node }, first.verdict
end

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

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@return table summary
return function(graph, flags)
    local started, verdict = tg.clock(), "interesting"
    local options
    if flags.script then
        options = by_script(flags.script)
    elseif flags.test then
        options = by_command(graph, flags)
    else
        options, verdict = same_failure(graph, flags)
    end
    local data_file
    local function save(best)
        local superseded = data_file
        data_file = best:save(flags.output)
        if superseded and superseded ~= data_file then
            os.remove(superseded)
        end
    end
    local function on_progress(best, trials)
        save(best)
        if flags.shows_progress then
            io.stderr:write(("%d ops after %d trials\n"):format(#best:ops(), trials))
        end
        if options.on_progress then
            options.on_progress(best, trials)
        end
    end
    local smallest, statistics = tg.reduce(graph, setmetatable({ on_progress = on_progress }, { __index = options }))
    save(smallest)
    return {
        verdict = verdict,
        trials = statistics.trials,
        ops = #smallest:ops(),
        ops_before = #graph:ops(),
        output = flags.output,
        seconds = tg.clock() - started,
    }
end
