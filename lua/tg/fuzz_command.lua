-- The `fuzz` command: judges random graphs, and reduces and groups what it finds.
local same_failure = require "tg.failure"
local tg = require "tg"

---@class tg.FuzzFlags
---@field on string
---@field against string
---@field seed integer
---@field count integer
---@field shard integer from 0
---@field shards integer
---@field folder string?
---@field strict boolean

---Reducing is slow, so this many findings of one look stand for all of them.
local MOST_REDUCED_ALIKE = 3

---What became of one seed. It is a line of the log.
---@class tg.FuzzRecord
---@field seed integer
---@field verdict string
---@field group string "" unless it is a finding
---@field ops string the names, with spaces between

---@param flags tg.FuzzFlags
---@return string?
local function log_path(flags)
    local name = ("%s-%s-%d-of-%d.log"):format(flags.on, flags.against, flags.shard + 1, flags.shards)
    return flags.folder and flags.folder .. "/" .. name:gsub(":", "_")
end

---A last line that a kill cut short lacks its end mark, and is run again.
---@param path string?
---@return table<integer, tg.FuzzRecord>
local function read_log(path)
    local records, file = {}, path and io.open(path)
    if file then
        for line in file:lines() do
            local seed, verdict, group, ops = line:match "^(%d+)\t(%a+)\t([^\t]*)\t([^\t]*)\t%.$"
            if seed then
                records[tonumber(seed)] = { seed = tonumber(seed), verdict = verdict, group = group, ops = ops }
            end
        end
        file:close()
    end
    return records
end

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
    return flags.folder and ("%s/%s-seed-%d.tg"):format(flags.folder, (flags.on:gsub(":", "_")), seed)
end

---A crash is grouped by its cause, and a wrong result by what is guilty of it.
---@param graph tg.Graph
---@param result table of tg.diff
---@param flags tg.FuzzFlags
---@return tg.Graph small
---@return string group
local function examine(graph, result, flags)
    local options = same_failure(graph, flags, function() end)
    if not options then
        return graph, result.verdict .. " that does not repeat"
    end
    local small = tg.reduce(graph, options)
    local has_run, blame = pcall(tg.bisect, small, { on = result.side })
    local culprit = has_run and blame.pass and ("%s: %s"):format(blame.pass, blame.rule or "any")
    return small, ("%s: %s"):format(result.verdict, result.cause or culprit or op_names(small))
end

---@param flags tg.FuzzFlags
---@return fun(seed: integer): tg.FuzzRecord
local function new_judge(flags)
    local alike = {}
    return function(seed)
        local graph = tg.generate(seed)
        local result = tg.diff(graph, { on = flags.on, against = flags.against })
        local record = { seed = seed, verdict = result.verdict, group = "", ops = op_names(graph) }
        if result.verdict == "bug" or result.verdict == "crash" or (flags.strict and result.verdict == "precision") then
            local look = ("%s %s %s"):format(result.verdict, result.op, result.cause)
            local seen = alike[look] or { count = 0 }
            alike[look], seen.count = seen, seen.count + 1
            if seen.count <= MOST_REDUCED_ALIKE then
                graph, seen.group = examine(graph, result, flags)
            end
            record.group = seen.group:gsub("%c", " ")
            if flags.folder then
                graph:save(example_path(flags, seed))
            end
        end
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
    if record.group ~= "" then
        if not groups[record.group] then
            local file = example_path(flags, record.seed)
            groups[record.group] = { group = record.group, verdict = record.verdict, seed = record.seed, file = file }
            table.insert(summary.findings, groups[record.group])
        end
        groups[record.group].count = (groups[record.group].count or 0) + 1
    end
end

---@param _ nil
---@param flags tg.FuzzFlags
---@return table summary
return function(_, flags)
    local started, path = tg.clock(), log_path(flags)
    local earlier, judge, groups = read_log(path), new_judge(flags), {}
    local log <close> = path and assert(io.open(path, "a"))
    local summary = { graphs = 0, verdicts = { exact = 0 }, findings = {}, ops = {}, op_count = #tg.ops() }
    for seed = flags.seed + flags.shard, flags.seed + flags.count - 1, flags.shards do
        local record = earlier[seed] or judge(seed)
        if log and not earlier[seed] then
            assert(log:write(("\n%d\t%s\t%s\t%s\t."):format(seed, record.verdict, record.group, record.ops)))
            assert(log:flush())
        end
        tally(summary, record, groups, flags)
    end
    summary.seconds = tg.clock() - started
    return summary
end
