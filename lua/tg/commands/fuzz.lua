-- The `fuzz` command: judges random graphs, and reduces and groups what it finds.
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
---@param grouped tg.FuzzRecord[] gets the record, if it has a group
local function tally(summary, record, grouped)
    summary.graphs = summary.graphs + 1
    summary.verdicts[record.verdict] = (summary.verdicts[record.verdict] or 0) + 1
    for op in record.ops:gmatch "%S+" do
        summary.ops[op] = (summary.ops[op] or 0) + 1
    end
    for rule in record.rules:gmatch "[^,]+" do
        summary.rules[rule] = (summary.rules[rule] or 0) + 1
    end
    grouped[#grouped + 1] = record.group and record or nil
end

---@param summary table
---@param records tg.FuzzRecord[] those with a group
---@param flags tg.FuzzFlags
local function add_groups(summary, records, flags)
    local groups = {}
    table.sort(records, function(a, b)
        return a.seed < b.seed
    end)
    for _, record in ipairs(records) do
        local name = record.group:gsub("%c", " ")
        local group = groups[name] or { verdict = record.verdict, seed = record.seed, count = 0 }
        if group.count == 0 and record.verdict == "unsure" then
            group.why = name
            table.insert(summary.unchecked, group)
        elseif group.count == 0 then
            group.group, group.file = name, record.file and flags.folder .. "/" .. record.file
            table.insert(summary.findings, group)
        end
        groups[name], group.count = group, group.count + 1
        group.what = group.why and ("seed %d and %d more"):format(group.seed, group.count - 1):gsub(" and 0 more", "")
    end
end

---A failure is finished when the one that stands for it has been examined.
---@param flags tg.FuzzFlags
---@param schedule tg.Schedule
---@param finish fun(record: tg.FuzzRecord)
---@return tg.FuzzListener
local function new_listener(flags, schedule, finish)
    local model_for, waiting, listener = findings.new_sorter(flags), {}, {}
    function listener.on_judged(judged)
        local model = judged.result and model_for(judged)
        if model == judged then
            waiting[model] = { judged.record }
            schedule:examine(model)
        elseif model and waiting[model] then
            table.insert(waiting[model], judged.record)
        else
            judged.record.group = (model or judged).record.group
            finish(judged.record)
        end
    end
    function listener.on_examined(model, group)
        for _, record in ipairs(waiting[model]) do
            record.group = group
            finish(record)
        end
        waiting[model] = nil
    end
    return listener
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
    local grouped = {}
    for seed in schedule:seeds() do
        if earlier[seed] then
            summary.reused = summary.reused + 1
            tally(summary, earlier[seed], grouped)
        end
    end
    schedule:run(new_listener(flags, schedule, function(record)
        if log_file then
            log.add(log_file, record)
        end
        tally(summary, record, grouped)
        progress.show("%d graphs, %d that do not pass", summary.graphs, #grouped)
    end))
    add_groups(summary, grouped, flags)
    summary.seconds = progress.seconds()
    return summary
end
