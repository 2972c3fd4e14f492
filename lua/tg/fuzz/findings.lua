-- Reduces what the fuzzer finds, and names its cause.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local privacy = require "tg.report.privacy"
local sifting = require "tg.fuzz.sifting"
local tg = require "tg"

local findings = {}

---Reducing is slow, so this many wrong results at one op stand for all of them.
local MOST_REDUCED_ALIKE = 3
---Where a trial costs a compile, only these are used. They find the ops, and `reduce` can do the rest.
local QUICK_STRATEGIES = " isolate-suspect drop-outputs cut-ops open-regions drop-options "

---@param target string
---@return string
function findings.file_stem(target)
    return (privacy.path(target:gsub(":.*/", ":")):gsub("[:/]", "_"))
end

---What another campaign has saved for that seed stays.
---@param flags tg.FuzzFlags
---@param seed integer
---@return string name
local function example_name(flags, seed)
    local stem = ("%s-seed-%d"):format(findings.file_stem(flags.on), seed)
    return core.real_path(("%s/%s.tg"):format(flags.folder, stem)) and ("%s.%s.tg"):format(stem, flags.identity)
        or stem .. ".tg"
end

---@param graph tg.Graph
---@param result table of tg.diff
---@param flags tg.FuzzFlags
---@return tg.Graph
local function reduced(graph, result, flags)
    local options = failure.options_for(graph, result, flags, function() end)
    options.skips_needs = true
    if flags.compiles_slowly then
        options.strategies, options.repeats, options.jobs = {}, 0, 1
        for _, strategy in ipairs(tg.strategies) do
            local is_quick = QUICK_STRATEGIES:find((" %s "):format(strategy.name), 1, true)
            options.strategies[#options.strategies + 1] = is_quick and strategy or nil
        end
    end
    return (tg.reduce(graph, options))
end

---An op's in-place, copying and foreach forms go wrong with it.
---@param names string
---@return string
local function families(names)
    return (names:gsub("%S+", function(name)
        return (name:gsub("^_foreach_", ""):gsub("_$", ""):gsub("(...)_copy$", "%1"))
    end))
end

---A foreign compiler's layers are too wide to be a cause, so without a part the wrong op counts too.
---@param small tg.Graph
---@param result table of tg.diff
---@return string
local function cause_of_wrong_result(small, result)
    local has_run, blame = pcall(tg.bisect, small, { on = failure.guilty_side(result) })
    local is_at_one_op = has_run and blame.op and not failure.is_of_gradient(blame)
    local ops = families(is_at_one_op and blame.op or sifting.op_names(small))
    if not has_run or not blame.pass then
        return ops
    end
    local is_general = blame.rule and not blame.rule:find "buf%d" -- a buffer's name holds in one graph only
    return ("%s: %s"):format(blame.pass, is_general and blame.rule or ops)
end

---@param seeds integer[]
---@param flags tg.FuzzFlags
---@return tg.Graph all side by side
---@return tg.Graph first
local function graph_of(seeds, flags)
    local parts = {}
    for place, seed in ipairs(seeds) do
        parts[place] = sifting.generate(seed, flags.on)
    end
    return sifting.merged(parts), parts[1]
end

---@param graph tg.Graph
---@param record tg.FuzzRecord
---@param flags tg.FuzzFlags
local function save(graph, record, flags)
    if record.file then
        graph:save(flags.folder .. "/" .. record.file, flags.on)
    end
end

---Judges those seeds in one compile, and saves their graph if it fails.
---@param seeds integer[]
---@param flags tg.FuzzFlags
---@return tg.Judged with the record of the first
function findings.confirm(seeds, flags)
    local graph, first = graph_of(seeds, flags)
    local result = sifting.judge(graph, flags)
    local record = sifting.record_of(seeds[1], first, result)
    if not failure.is_one(result, flags) then
        return { record = record }
    end
    record.file = flags.folder and example_name(flags, seeds[1])
    save(graph, record, flags)
    return { record = record, seeds = seeds, result = result }
end

---Reduces a confirmed failure, and saves that in its place.
---@param judged tg.Judged
---@param flags tg.FuzzFlags
---@return string group
function findings.examine(judged, flags)
    local graph, result = graph_of(judged.seeds, flags), judged.result
    local cause = result.signature
    if result.cause ~= "timeout" then -- which each trial that fails would wait for
        graph = reduced(graph, result, flags)
        save(graph, judged.record, flags)
        cause = result.cause or cause_of_wrong_result(graph, result)
    end
    return privacy.fields({ group = ("%s: %s"):format(result.verdict, cause) }, graph).group
end

---What can be seen of a failure without reducing it. A wrong gradient does not show its op.
---@param judged tg.Judged
---@return string
local function look_of(judged)
    local result = judged.result
    local is_telling = result.cause ~= "timeout" and not failure.is_of_gradient(result)
    return ("%s %s"):format(result.verdict, is_telling and (result.cause or result.op) or judged.record.seed)
end

---@param flags tg.FuzzFlags
---@return fun(judged: tg.Judged): tg.Judged gives the one to examine for a failure: itself, or an earlier one like it
function findings.new_sorter(flags)
    local examined = {}
    return function(judged)
        local look = look_of(judged)
        local alike = examined[look] or {}
        examined[look] = alike
        local most = (judged.result.cause or flags.compiles_slowly) and 1 or MOST_REDUCED_ALIKE
        if #alike < most or judged.record.seed < alike[#alike].record.seed then -- a group shows its first seed
            table.insert(alike, judged)
        end
        return alike[#alike]
    end
end

return findings
