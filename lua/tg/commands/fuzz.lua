-- The `fuzz` command: judges random graphs, and reduces and groups what it finds.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local log = require "tg.commands.fuzz_log"
local new_pool = require "tg.pool"
local new_progress = require "tg.progress"
local tg = require "tg"

---@class tg.FuzzFlags: tg.SideFlags
---@field seed integer
---@field count integer
---@field shard integer from 0
---@field shards integer
---@field folder string?
---@field log string? this shard's
---@field logs string[] those of all shards that are in the folder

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

---@param flags tg.FuzzFlags
---@param seed integer
---@return string?
local function example_path(flags, seed)
    return flags.folder and ("%s/%s-seed-%d.tg"):format(flags.folder, (flags.on:gsub("[:/]", "_")), seed)
end

---A graph that the target cannot take is `unsure`.
---@param seed integer
---@param flags tg.FuzzFlags
---@return tg.FuzzRecord
---@return tg.Graph
---@return table result of tg.diff
local function judge(seed, flags)
    local graph = tg.generate(seed)
    local ran, result = pcall(tg.diff, graph, failure.sides_of(flags, { quick = true }))
    if not ran and not core.is_unavailable(result) then
        error(result, 0)
    end
    result = ran and result or { verdict = "unsure", rules = {} }
    local rules = table.concat(result.rules, ","):gsub("%c", " ")
    return { seed = seed, verdict = result.verdict, group = "", ops = op_names(graph), rules = rules }, graph, result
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
        local has_run, blame = pcall(tg.bisect, small, { on = result.side })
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
        if flags.folder then
            graph:save(example_path(flags, seed))
        end
        if seen.count <= ((result.cause or flags.compiles_slowly) and 1 or MOST_REDUCED_ALIKE) then
            graph, seen.group = examine(graph, result, flags)
            if flags.folder then
                graph:save(example_path(flags, seed))
            end
        end
        record.group = seen.group:gsub("%c", " ")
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
    if record.group ~= "" then
        if not groups[record.group] then
            local file = example_path(flags, record.seed)
            groups[record.group] = { group = record.group, verdict = record.verdict, seed = record.seed, file = file }
            table.insert(summary.findings, groups[record.group])
        end
        groups[record.group].count = (groups[record.group].count or 0) + 1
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
    local log_file <close> = flags.log and assert(io.open(flags.log, "a"))
    local pool <close> = pool_for(flags)
    local earlier, examined, groups = log.read(flags.logs), new_examiner(flags), {}
    local summary = { graphs = 0, verdicts = { exact = 0 }, findings = {}, ops = {}, rules = {}, op_count = #tg.ops() }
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
        tally(summary, record, groups, flags)
        progress.show("%d graphs, %d groups of findings", summary.graphs, #summary.findings)
    end
    summary.seconds = progress.seconds()
    return summary
end
