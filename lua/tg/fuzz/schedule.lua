-- Shares the work of a campaign among a pool: batches of seeds, and the reductions of those that fail.
local core = require "tg.core"
local findings = require "tg.fuzz.findings"
local new_pool = require "tg.pool"
local sifting = require "tg.fuzz.sifting"

---How many batches the pool may get ahead of a slow one.
local MOST_AHEAD = 1000

---@class tg.FuzzListener
---@field on_judged fun(judged: tg.Judged)
---@field on_examined fun(judged: tg.Judged, group: string)

---@class tg.Schedule
---@field package listener tg.FuzzListener
---@field package flags tg.FuzzFlags
---@field package earlier table<integer, tg.FuzzRecord>
---@field package pool tg.Pool?
---@field package batch integer the latest one that is awaited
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

---A seed that the sifting has left without a record is judged here, with all care.
---@package
---@param seeds integer[]
---@param sifted table<integer, tg.Judged>? by seed
function Schedule:report(seeds, sifted)
    for _, seed in ipairs(seeds) do
        local own = sifted and sifted[seed] or { seeds = { seed } }
        self.listener.on_judged(own.record and own or findings.confirm(own.seeds, self.flags))
    end
end

---@package
function Schedule:run_in_order()
    for batch = self.batch, self.last, self.flags.shards do
        self.batch, self.unsent = batch, math.max(self.unsent, batch)
        local seeds = seeds_of(batch, self.flags, self.earlier)
        if self.pool and #seeds > 0 then
            self:report(seeds, self:take(batch))
        else
            self:report(seeds, #seeds > 1 and sifting.sift(seeds, self.flags) or nil)
        end
    end
end

---A slow compiler may spend minutes on one batch, and the others' results must not wait for that.
---@package
function Schedule:run_as_they_come()
    self.batch = self.last
    self:refill()
    for key in self.pool.receive, self.pool do
        if type(key) == "number" then
            self:report(seeds_of(key, self.flags, self.earlier), self:take(key))
        else
            self.listener.on_examined(key, self:take(key) or findings.examine(key, self.flags))
        end
        self:refill()
    end
end

---@package
---@return boolean
function Schedule:is_unordered()
    return self.pool ~= nil and self.flags.compiles_slowly
end

---On a quick target, a reduction has all the cores to itself.
---@param judged tg.Judged a failure, whose group the listener will get
function Schedule:examine(judged)
    if self:is_unordered() then
        table.insert(self.unexamined, judged)
    else
        self.listener.on_examined(judged, findings.examine(judged, self.flags))
    end
end

---Judges this shard's seeds, but for those with an earlier record.
---@param listener tg.FuzzListener
function Schedule:run(listener)
    self.listener = listener
    if self:is_unordered() then
        self:run_as_they_come()
    else
        self:run_in_order()
    end
end

function Schedule:__close()
    local _ <close> = self.pool
end

---@return fun(): integer? iterator over this shard's seeds
function Schedule:seeds()
    local first, last, flags = self.batch, self.last, self.flags
    return coroutine.wrap(function()
        for batch = first, last, flags.shards do
            for _, seed in ipairs(seeds_of(batch, flags, {})) do
                coroutine.yield(seed)
            end
        end
    end)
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
