-- The `fuzz` command: judges random graphs, and reduces and groups what it finds.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local log = require "tg.commands.fuzz_log"
local new_pool = require "tg.pool"
local new_progress = require "tg.progress"
local privacy = require "tg.report.privacy"
local tg = require "tg"

---@class tg.FuzzFlags: tg.SideFlags
---@field seed integer
---@field count integer
---@field shard integer from 0
---@field shards integer
---@field folder string?
---@field identity string a hash of all that a verdict depends on, besides the seed

---Reducing is slow, so this many wrong results at one op stand for all of them.
local MOST_REDUCED_ALIKE = 3
---How many seeds the pool may get ahead of a slow one.
local MOST_AHEAD = 1000

---@param graph tg.Graph
---@return string
local function op_names(graph)
    local names = {}
    for i, op in ipairs(graph:ops()) do
        names[i] = op.op
    end
    return table.concat(names, " ")
end

---@param target string
---@return string
local function file_stem(target)
    return (privacy.path(target:gsub(":.*/", ":")):gsub("[:/]", "_"))
end

---What another campaign has saved for that seed stays.
---@param flags tg.FuzzFlags
---@param seed integer
---@return string name
local function example_name(flags, seed)
    local stem = ("%s-seed-%d"):format(file_stem(flags.on), seed)
    return core.real_path(("%s/%s.tg"):format(flags.folder, stem)) and ("%s.%s.tg"):format(stem, flags.identity)
        or stem .. ".tg"
end

---A graph that the target cannot take is `unsure`.
---@param seed integer
---@param flags tg.FuzzFlags
---@return tg.FuzzRecord
---@return tg.Graph
---@return table result of tg.diff
local function judge(seed, flags)
    local graph = tg.generate(seed)
    local result, why = core.if_available(tg.diff, graph, failure.sides_of(flags, { quick = true }))
    result = result or { verdict = "unsure", unchecked = { { why = why } }, rules = {} }
    local record = { seed = seed, verdict = result.verdict, ops = op_names(graph) }
    record.rules = table.concat(result.rules, ",")
    if result.verdict == "unsure" then
        record.group = privacy.fields(result.unchecked[1], graph).why
    end
    return record, graph, result
end

---A crash is grouped by its cause, and a wrong result by what is guilty of it. A foreign compiler's
---layers are too wide for that, so there the ops that are left count too.
---@param graph tg.Graph
---@param result table of tg.diff
---@param flags tg.FuzzFlags
---@return tg.Graph small
---@return string group
local function examine(graph, result, flags)
    local cause = result.cause
    if cause == "timeout" then -- which each trial that fails would wait for
        return graph, "crash: " .. result.signature
    end
    local small = tg.reduce(graph, failure.options_for(graph, result, flags, function() end))
    if not cause then
        local has_run, blame = pcall(tg.bisect, small, { on = failure.guilty_side(result) })
        cause = has_run and blame.pass and blame.pass .. (blame.rule and ": " .. blame.rule or "") or nil
        cause = cause and not blame.rule and cause .. ": " .. op_names(small) or cause
    end
    return small, ("%s: %s"):format(result.verdict, cause or op_names(small))
end

---@param flags tg.FuzzFlags
---@return fun(seed: integer): tg.FuzzRecord
local function new_examiner(flags)
    local alike = {}
    return function(seed)
        local record, graph, result = judge(seed, flags)
        if not failure.is_one(result, flags) then
            return record
        end
        local look = ("%s %s"):format(result.verdict, result.cause == "timeout" and seed or result.cause or result.op)
        local seen = alike[look] or { count = 0 }
        alike[look], seen.count = seen, seen.count + 1
        record.file = flags.folder and example_name(flags, seed)
        local function save()
            return record.file and graph:save(flags.folder .. "/" .. record.file)
        end
        save()
        if seen.count <= ((result.cause or flags.compiles_slowly) and 1 or MOST_REDUCED_ALIKE) then
            graph, seen.group = examine(graph, result, flags)
            save()
        end
        record.group = privacy.fields(seen, graph).group
        return record
    end
end

---@param summary table
---@param record tg.FuzzRecord
---@param groups table<string, table>
---@param flags tg.FuzzFlags
local function tally(summary, record, groups, flags)
    summary.graphs = summary.graphs + 1
    summary.verdicts[record.verdict] = (summary.verdicts[record.verdict] or 0) + 1
    for op in record.ops:gmatch "%S+" do
        summary.ops[op] = (summary.ops[op] or 0) + 1
    end
    for rule in record.rules:gmatch "[^,]+" do
        summary.rules[rule] = (summary.rules[rule] or 0) + 1
    end
    if record.group then
        record.group = record.group:gsub("%c", " ")
        local group = groups[record.group] or { verdict = record.verdict, seed = record.seed, count = 0 }
        if group.count == 0 and record.verdict == "unsure" then
            group.why = record.group
            table.insert(summary.unchecked, group)
        elseif group.count == 0 then
            group.group, group.file = record.group, record.file and flags.folder .. "/" .. record.file
            table.insert(summary.findings, group)
        end
        groups[record.group], group.count = group, group.count + 1
        group.what = group.why and ("seed %d and %d more"):format(group.seed, group.count - 1):gsub(" and 0 more", "")
    end
end

---The pool only sifts. A seed that fails there, or takes its process along, is judged again with all care.
---@param flags tg.FuzzFlags
---@return tg.Pool?
local function pool_for(flags)
    local limits = core.limits()
    if limits.is_in_process or (flags.starts_slowly and flags.jobs == 1) then
        return nil
    end
    local function sift(seed)
        local record, _, result = judge(seed, flags)
        return not failure.is_one(result, flags) and record
    end
    local seconds = not flags.starts_slowly and limits.timeout or nil
    return new_pool(sift, { size = flags.jobs, seconds = seconds, is_expendable = seconds ~= nil })
end

---@param _ nil
---@param flags tg.FuzzFlags
---@return table summary
return function(_, flags)
    local progress <close> = new_progress(flags.shows_progress)
    local earlier, log_path, other_logs = log.find(flags, file_stem(flags.on) .. "-" .. file_stem(flags.against))
    local log_file <close> = log_path and assert(io.open(log_path, "a"))
    local pool <close> = pool_for(flags)
    local examined, groups = new_examiner(flags), {}
    local summary = { graphs = 0, verdicts = { exact = 0 }, findings = {}, ops = {}, rules = {}, op_count = #tg.ops() }
    summary.unchecked, summary.reused, summary.other_logs = {}, 0, other_logs
    local unsent, last = flags.seed + flags.shard, flags.seed + flags.count - 1
    for seed = unsent, last, flags.shards do
        local function refill()
            while pool:has_room() and unsent <= math.min(last, seed + MOST_AHEAD * flags.shards) do
                if not earlier[unsent] then
                    pool:send(unsent, unsent)
                end
                unsent = unsent + flags.shards
            end
        end
        unsent = math.max(unsent, seed)
        local record = earlier[seed] or (pool and pool:take(seed, refill).value) or examined(seed)
        if log_file and not earlier[seed] then
            log.add(log_file, record)
        end
        summary.reused = summary.reused + (earlier[seed] and 1 or 0)
        tally(summary, record, groups, flags)
        progress.show("%d graphs, %d groups of findings", summary.graphs, #summary.findings)
    end
    summary.seconds = progress.seconds()
    return summary
end
