-- The `reduce` command: chooses the test, and keeps the best graph so far on disk.
local core = require "tg.core"
local excerpt = require "tg.report.excerpt"
local failure = require "tg.reduce.failure"
local files = require "tg.files"
local new_progress = require "tg.progress"
local steps = require "tg.reduce.steps"
local tg = require "tg"

---@class tg.SideFlags
---@field on string
---@field against string
---@field strict boolean
---@field rtol number?
---@field atol number?
---@field runs integer
---@field jobs integer
---@field starts_slowly boolean
---@field compiles_slowly boolean
---@field caches_compiles boolean
---@field shows_progress boolean

---@class tg.ReduceFlags: tg.SideFlags
---@field first table? the finding, as tg.diff gives it; absent if the user gave the test
---@field replayed table? in a program, the finding in the graph that shows it again
---@field site string? in a program, the place of the finding in words
---@field excerpt tg.Excerpt? if no graph shows it
---@field excerpt_output string
---@field setup string? what the failure needs of the program's additions to the compiler
---@field setup_file string? for that
---@field output string
---@field is_stream boolean the output takes only the final graph
---@field may_keep (fun(other: tg.Graph): boolean)? whether a graph with another failure is saved
---@field passing string? where the nearest passing graph goes
---@field others string[] where other failures may go
---@field test string?
---@field test_exit integer?
---@field test_output string?
---@field candidate_suffix string? of the format that the test is given
---@field script string?

---@param status integer
---@param printed string
---@param flags tg.ReduceFlags
---@return string? why a run of the test is not interesting
local function lack_of(status, printed, flags)
    if status < 0 or (flags.test_exit and status ~= flags.test_exit) then
        local ending = status < 0 and "runs past the timeout" or ("exits %d"):format(status)
        return ("%s on the graph itself, where exit %s is interesting"):format(ending, flags.test_exit or "with a text")
    end
    if flags.test_output and not printed:find(flags.test_output, 1, true) then
        return ("does not print '%s' on the graph itself"):format(flags.test_output)
    end
end

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@return tg.ReduceOptions
local function by_command(graph, flags)
    local options = {}
    function options.test(candidate)
        local status, printed = core.if_available(tg.test_with, candidate, flags.test, flags.candidate_suffix)
        local ran = status ~= nil
        if not ran and candidate == graph then
            error(printed, 0)
        end
        local lack = ran and lack_of(status, printed, flags)
        if candidate == graph and lack then
            options.complaint = ("nothing to reduce: the test %s\n%s"):format(lack, printed:sub(-500)):gsub("%s+$", "")
            options.repeats = status < 0 and 0 or nil
        end
        return ran and not lack, not ran or status < 0
    end
    return options
end

---@param path string
---@return tg.ReduceOptions
local function by_script(path)
    local options = core.load_script(path)()
    if type(options) ~= "table" or type(options.test) ~= "function" then
        error(path .. " must return a table of options with a function 'test'", 0)
    end
    return setmetatable({ is_timed = options.is_timed ~= false }, { __index = options })
end

---@param path string?
---@return integer
local function bytes_in(path)
    local file <close> = path and io.open(path)
    return file and file:seek "end" or 0
end

---A saved graph names where it fails, or `diff` and `export` would take it to another target, where it passes.
---@param flags tg.ReduceFlags
---@return string?
local function failing_target(flags)
    return flags.first and failure.guilty_side(flags.first)
end

---@param flags tg.ReduceFlags
---@return fun(graph: tg.Graph): integer save gives the bytes, and removes the data file of the graph before
local function saver_for(flags)
    local path, data_file = flags.output, nil
    return function(graph)
        local superseded = data_file
        data_file = graph:save(path, failing_target(flags))
        if superseded and superseded ~= data_file and pcall(core.check_output, superseded) then
            os.remove(superseded)
        end
        return flags.is_stream and 0 or bytes_in(path) + bytes_in(data_file)
    end
end

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@param others string[] gets the paths of the other failures
---@return tg.ReduceOptions
local function choose_test(graph, flags, others)
    if flags.script or flags.test then
        return flags.script and by_script(flags.script) or by_command(graph, flags)
    end
    local function save_other(other)
        local path = flags.others[#others + 1]
        if path and (not flags.may_keep or flags.may_keep(other)) then
            other:save(path, failing_target(flags))
            others[#others + 1] = path
        end
    end
    return failure.options_for(graph, flags.replayed or flags.first, flags, save_other)
end

---@param options tg.ReduceOptions
---@param save (fun(graph: tg.Graph): integer)|false
---@param progress tg.Progress
---@return tg.ReduceOptions
local function with_reporting(options, save, progress)
    local bytes, reporting = nil, {}
    function reporting.on_trial(best, trials)
        progress.show("%d ops, %s bytes, %d trials", #steps.of(best), bytes or "all", trials)
    end
    function reporting.on_progress(best, trials)
        bytes = save and save(best)
        reporting.on_trial(best, trials)
        if options.on_progress then
            options.on_progress(best, trials)
        end
    end
    return setmetatable(reporting, { __index = options })
end

---Otherwise the test sees the ops that spell an imported model's nodes, and those can go one by one.
---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@return boolean
local function is_tested_as_written(graph, flags)
    local known = flags.first and core.abilities(failure.guilty_side(flags.first)).language or ""
    if flags.test and flags.candidate_suffix then
        known = flags.candidate_suffix:find "^%.mlir" and "mlir stablehlo" or flags.candidate_suffix
    end
    return flags.script ~= nil or known:find(graph:language(), 1, true) ~= nil
end

---@param whole tg.Graph?
---@param flags tg.ReduceFlags
---@return table summary
local function save_unreduced(whole, flags)
    local keeps_call = whole and not (flags.is_stream and flags.excerpt.text)
    if not whole and not flags.excerpt.text then
        error("nothing to reduce: " .. flags.excerpt.check, 0)
    end
    local summary = excerpt.write(flags.excerpt, flags.excerpt_output, whole)
    if keeps_call then
        whole:save(flags.output)
    end
    summary.saved_call, summary.site = keeps_call and flags.output or nil, flags.site
    summary.output = summary.repro or flags.output
    return summary
end

---@param whole tg.Graph? as the user gave it, or as the program ran it
---@param flags tg.ReduceFlags
---@param graph tg.Graph? that shows the failure
---@return table summary
---@return tg.Graph? smallest
return function(whole, flags, graph)
    if not graph then
        return save_unreduced(whole, flags)
    end
    if graph:language() and not is_tested_as_written(graph, flags) then
        graph = assert(graph:edit { spelt = true })
        whole = graph
    end
    local progress <close> = new_progress(flags.shows_progress)
    local others, save = {}, saver_for(flags)
    local options = choose_test(graph, flags, others)
    local smallest, statistics = tg.reduce(graph, with_reporting(options, not flags.is_stream and save, progress))
    local passing = statistics.passing and flags.passing
    local summary = {
        verdict = flags.first and flags.first.verdict or "interesting",
        trials = statistics.trials,
        ops = #steps.of(smallest),
        ops_before = #steps.of(whole or graph),
        site = flags.site,
        bytes = save(smallest),
        output = flags.output,
        needs = statistics.needs,
        flaky = statistics.flaky,
        passing = passing,
        others = others,
    }
    if passing then
        statistics.passing:save(passing, failing_target(flags))
    end
    if flags.setup and flags.setup_file then
        files.write(flags.setup_file, flags.setup)
        summary.setup = flags.setup_file
    end
    summary.seconds = progress.seconds()
    return summary, smallest
end
