-- The `fuzz` command: judges random graphs, and reduces and groups what it finds.
local core = require "tg.core"
local findings = require "tg.fuzz.findings"
local log = require "tg.fuzz.log"
local new_pool = require "tg.pool"
local new_progress = require "tg.progress"
local sifting = require "tg.fuzz.sifting"
local tg = require "tg"

---@class tg.FuzzFlags: tg.SideFlags
---@field seed integer
---@field count integer
---@field shard integer from 0
---@field shards integer
---@field folder string?
---@field identity string a hash of all that a verdict depends on, besides the seed

---How many batches the pool may get ahead of a slow one.
local MOST_AHEAD = 1000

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
    local function sift(seeds)
        return sifting.sift(seeds, flags)
    end
    local seconds = not flags.starts_slowly and limits.timeout or nil
    return new_pool(sift, { size = flags.jobs, seconds = seconds, is_expendable = seconds ~= nil })
end

---A batch has the seeds that can share a compile.
---@param batch integer
---@param flags tg.FuzzFlags
---@param earlier table<integer, tg.FuzzRecord>?
---@return integer[] seeds those in the campaign that have no earlier record
local function seeds_of(batch, flags, earlier)
    local seeds, size = {}, sifting.neighbours(flags.on)
    for seed = math.max(batch * size, flags.seed), math.min((batch + 1) * size, flags.seed + flags.count) - 1 do
        seeds[#seeds + 1] = not (earlier and earlier[seed]) and seed or nil
    end
    return seeds
end

---@param flags tg.FuzzFlags
---@param earlier table<integer, tg.FuzzRecord>
---@param pool tg.Pool?
---@return fun(): integer?, table<integer, tg.Sifted>? iterator over this shard's batches, in order
local function sifted_batches(flags, earlier, pool)
    local size = sifting.neighbours(flags.on)
    local unsent, last = flags.seed // size + flags.shard, (flags.seed + flags.count - 1) // size
    local batch = unsent - flags.shards
    local function refill()
        while pool:has_room() and unsent <= math.min(last, batch + MOST_AHEAD * flags.shards) do
            local seeds = seeds_of(unsent, flags, earlier)
            if #seeds > 0 then
                pool:send(unsent, seeds)
            end
            unsent = unsent + flags.shards
        end
    end
    return function()
        batch = batch + flags.shards
        unsent = math.max(unsent, batch)
        local seeds = batch <= last and seeds_of(batch, flags, earlier)
        if seeds and #seeds > 0 and pool then
            return batch, pool:take(batch, refill).value or {}
        end
        return seeds and batch or nil, seeds and #seeds > 1 and sifting.sift(seeds, flags) or {}
    end
end

---@param _ nil
---@param flags tg.FuzzFlags
---@return table summary
return function(_, flags)
    local progress <close> = new_progress(flags.shows_progress)
    local targets = findings.file_stem(flags.on) .. "-" .. findings.file_stem(flags.against)
    local earlier, log_path, other_logs = log.find(flags, targets)
    local log_file <close> = log_path and assert(io.open(log_path, "a"))
    local pool <close> = pool_for(flags)
    local examined, groups = findings.new_examiner(flags), {}
    local summary = { graphs = 0, verdicts = { exact = 0 }, findings = {}, ops = {}, rules = {}, op_count = #tg.ops() }
    summary.unchecked, summary.reused, summary.other_logs = {}, 0, other_logs
    for batch, sifted in sifted_batches(flags, earlier, pool) do
        for _, seed in ipairs(seeds_of(batch, flags)) do
            local own = sifted[seed] or { seeds = { seed } }
            local record = earlier[seed] or own.record or examined(own.seeds)
            if log_file and not earlier[seed] then
                log.add(log_file, record)
            end
            summary.reused = summary.reused + (earlier[seed] and 1 or 0)
            tally(summary, record, groups, flags)
            progress.show("%d graphs, %d groups of findings", summary.graphs, #summary.findings)
        end
    end
    summary.seconds = progress.seconds()
    return summary
end
