-- The `fuzz` command: judges random graphs, and reduces and groups what it finds.
local failure = require "tg.reduce.failure"
local findings = require "tg.fuzz.findings"
local log = require "tg.fuzz.log"
local new_progress = require "tg.progress"
local new_schedule = require "tg.fuzz.schedule"
local tg = require "tg"

---@class tg.FuzzFlags: tg.SideFlags
---@field seed integer
---@field count integer
---@field shard integer from 0
---@field shards integer
---@field folder string?
---@field identity string a hash of all that a verdict depends on, besides the seed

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

---Failures are grouped in the order of their seeds, however long each reduction takes.
---@param flags tg.FuzzFlags
---@param schedule tg.Schedule
---@param finish fun(record: tg.FuzzRecord)
---@return fun(judged: tg.Judged) add
---@return fun(waits: boolean) flush finishes those whose groups are known
local function new_queue(flags, schedule, finish)
    local model_for, queue = findings.new_sorter(flags), {}
    local function add(judged)
        local model = judged.result and model_for(judged)
        if model == judged then
            schedule:examine(judged)
        end
        table.insert(queue, { judged = judged, model = model })
    end
    local function flush(waits)
        while queue[1] and (waits or queue[1].model ~= queue[1].judged or not schedule:is_examining(queue[1].judged)) do
            local own = table.remove(queue, 1)
            if own.model then
                own.judged.record.group = own.model.record.group or schedule:group_of(own.model)
            end
            finish(own.judged.record)
        end
    end
    return add, flush
end

---@param _ nil
---@param flags tg.FuzzFlags
---@return table summary
return function(_, flags)
    local progress <close> = new_progress(flags.shows_progress)
    local targets = findings.file_stem(flags.on) .. "-" .. findings.file_stem(flags.against)
    local earlier, log_path, other_logs = log.find(flags, targets)
    local log_file <close> = log_path and assert(io.open(log_path, "a"))
    local schedule <close> = new_schedule(flags, earlier)
    local summary = { graphs = 0, verdicts = { exact = 0 }, findings = {}, ops = {}, rules = {}, op_count = #tg.ops() }
    summary.unchecked, summary.reused, summary.other_logs = {}, 0, other_logs
    local groups = {}
    local function finish(record)
        if earlier[record.seed] then
            summary.reused = summary.reused + 1
        elseif log_file then
            log.add(log_file, record)
        end
        tally(summary, record, groups, flags)
        progress.show("%d graphs, %d groups of findings", summary.graphs, #summary.findings)
    end
    local add, flush = new_queue(flags, schedule, finish)
    schedule:for_each_seed(function(judged)
        if failure.is_one(judged.record, flags) then
            add(judged)
        else
            finish(judged.record)
        end
        flush(false)
    end)
    flush(true)
    summary.seconds = progress.seconds()
    return summary
end
