-- Shares the work of a campaign among a pool: the batches of seeds in order, and before them any reduction.
local core = require "tg.core"
local findings = require "tg.fuzz.findings"
local new_pool = require "tg.pool"
local sifting = require "tg.fuzz.sifting"

---How many batches the pool may get ahead of a slow one.
local MOST_AHEAD = 1000

---@class tg.Schedule
---@field package flags tg.FuzzFlags
---@field package earlier table<integer, tg.FuzzRecord>
---@field package pool tg.Pool?
---@field package batch integer the one that is awaited
---@field package unsent integer the next batch for the pool
---@field package last integer
---@field package unexamined tg.Judged[] that wait for room in the pool
local Schedule = {}
Schedule.__index = Schedule

---A batch has the seeds that can share a compile.
---@param batch integer
---@param flags tg.FuzzFlags
---@param earlier table<integer, tg.FuzzRecord>
---@return integer[] seeds those in the campaign that have no earlier record
local function seeds_of(batch, flags, earlier)
    local seeds, size = {}, sifting.neighbours(flags.on)
    for seed = math.max(batch * size, flags.seed), math.min((batch + 1) * size, flags.seed + flags.count) - 1 do
        seeds[#seeds + 1] = not earlier[seed] and seed or nil
    end
    return seeds
end

---@package
function Schedule:refill()
    while self.pool:has_room() and #self.unexamined > 0 do
        local judged = table.remove(self.unexamined, 1)
        self.pool:send(judged, { judged = judged })
    end
    while self.pool:has_room() and self.unsent <= math.min(self.last, self.batch + MOST_AHEAD * self.flags.shards) do
        local seeds = seeds_of(self.unsent, self.flags, self.earlier)
        if #seeds > 0 then
            self.pool:send(self.unsent, { seeds = seeds })
        end
        self.unsent = self.unsent + self.flags.shards
    end
end

---@package
---@param key integer|tg.Judged
---@return any answer nil if the work raised an error, or took its process along
function Schedule:take(key)
    return self.pool:take(key, function()
        self:refill()
    end).value
end

---@package
---@param seeds integer[] of the awaited batch
---@return table<integer, tg.Judged> by seed
function Schedule:sifted(seeds)
    if self.pool then
        return #seeds > 0 and self:take(self.batch) or {}
    end
    return #seeds > 1 and sifting.sift(seeds, self.flags) or {}
end

---A seed that the sifting leaves without a record is judged here, with all care.
---@param visit fun(judged: tg.Judged) gets this shard's seeds, in order
function Schedule:for_each_seed(visit)
    for batch = self.batch, self.last, self.flags.shards do
        self.batch, self.unsent = batch, math.max(self.unsent, batch)
        local sifted = self:sifted(seeds_of(batch, self.flags, self.earlier))
        for _, seed in ipairs(seeds_of(batch, self.flags, {})) do
            local own = sifted[seed] or { seeds = { seed }, record = self.earlier[seed] }
            visit(own.record and own or findings.confirm(own.seeds, self.flags))
        end
    end
end

---On a quick target, a reduction has all the cores to itself. So it waits until its group is asked for.
---@package
---@return boolean
function Schedule:examines_in_pool()
    return self.pool ~= nil and self.flags.compiles_slowly
end

---@param judged tg.Judged a failure, whose group will be asked for
function Schedule:examine(judged)
    self.unexamined[#self.unexamined + 1] = self:examines_in_pool() and judged or nil
end

---@param judged tg.Judged
---@return boolean
function Schedule:is_examining(judged)
    return self:examines_in_pool() and not self.pool:has_answered(judged)
end

---@param judged tg.Judged
---@return string
function Schedule:group_of(judged)
    return self:examines_in_pool() and self:take(judged) or findings.examine(judged, self.flags)
end

function Schedule:__close()
    local _ <close> = self.pool
end

---@param flags tg.FuzzFlags
---@return tg.Pool?
local function pool_for(flags)
    local limits = core.limits()
    if limits.is_in_process or (flags.starts_slowly and flags.jobs == 1) then
        return nil
    end
    local function work(request)
        if request.judged then
            return findings.examine(request.judged, flags)
        end
        local sifted = sifting.sift(request.seeds, flags)
        for seed, own in pairs(flags.compiles_slowly and sifted or {}) do
            sifted[seed] = own.record and own or findings.confirm(own.seeds, flags)
        end
        return sifted
    end
    local seconds = not flags.starts_slowly and limits.timeout or nil
    return new_pool(work, { size = flags.jobs, seconds = seconds, is_expendable = seconds ~= nil })
end

---@param flags tg.FuzzFlags
---@param earlier table<integer, tg.FuzzRecord>
---@return tg.Schedule schedule to be closed
return function(flags, earlier)
    local size = sifting.neighbours(flags.on)
    local first, last = flags.seed // size + flags.shard, (flags.seed + flags.count - 1) // size
    local own = { flags = flags, earlier = earlier, pool = pool_for(flags), unexamined = {} }
    own.batch, own.unsent, own.last = first, first, last
    return setmetatable(own, Schedule)
end
