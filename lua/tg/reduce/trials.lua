-- Runs the test on candidates. Work may be done ahead, in parallel or in one shared compile, but
-- outcomes are counted and judged in the order in which they are asked for.
local core = require "tg.core"
local new_pool = require "tg.pool"

---@alias tg.Outcome "interesting"|"passes"|"other"|"screened" the last passed in a shared compile

---@class tg.Candidate
---@field graph tg.Graph
---@field digest string

---Gives the nth untried candidate that would follow if none succeeded, or nil.
---@alias tg.Upcoming fun(n: integer): tg.Candidate?

---@class tg.Trials
---@field count integer
---@field rejected table<string, tg.Outcome> by digest
---@field attempts integer how often a candidate must pass to be rejected
---@field package options tg.ReduceOptions
---@field package pool tg.Pool?
---@field package folder table? holds the candidates on their way to the pool
---@field package lookahead integer
---@field package misses integer rejections since the last success
---@field package is_screened table<string, boolean> by digest
local Trials = {}
Trials.__index = Trials

local MISSES_BEFORE_SHARING, MOST_SHARING, LOOKAHEAD_PER_JOB, TIMEOUT_IN_FIRST_TRIALS = 2, 12, 3, 10

---@param test function
---@param graph tg.Graph
---@param attempts integer
---@return {finding: any, is_other: boolean}
local function attempt(test, graph, attempts)
    local finding, is_other
    for _ = 1, attempts do
        finding, is_other = test(graph)
        if finding then
            break
        end
    end
    return { finding = finding, is_other = is_other == true }
end

---@param candidate tg.Candidate
---@return string
function Trials:key_of(candidate)
    return candidate.digest .. "-" .. self.attempts
end

---@param candidate tg.Candidate
function Trials:send(candidate)
    local key = self:key_of(candidate)
    if not self.pool:has(key) then
        local path = ("%s/%s.tg"):format(self.folder.path, key)
        self.pool:send(key, { path = path, data = candidate.graph:save(path), attempts = self.attempts })
    end
end

---@param candidate tg.Candidate
---@param upcoming tg.Upcoming
---@return tg.Answer
function Trials:ask_pool(candidate, upcoming)
    local place, next_one = 0, candidate
    return self.pool:take(self:key_of(candidate), function()
        while next_one and self.pool:has_room() do
            self:send(next_one)
            place = place + 1
            next_one = self.lookahead >= place and upcoming(place) or nil
        end
    end)
end

---A test that raised in the pool, or twice met a mishap there, is run again here, where its error can take
---its usual way.
---@param candidate tg.Candidate
---@param upcoming tg.Upcoming
---@return tg.Outcome
---@return any finding
function Trials:run(candidate, upcoming)
    local answer = self.pool and self:ask_pool(candidate, upcoming) or { has_raised = true }
    answer = answer.is_mishap and self:ask_pool(candidate, upcoming) or answer
    local runs_here = answer.has_raised or answer.is_mishap
    local result = runs_here and attempt(self.options.test, candidate.graph, self.attempts) or answer.value
    self.count = self.count + 1
    if not result or not result.finding then
        return (not result or result.is_other) and "other" or "passes"
    elseif self.options.accepts and not self.options.accepts(candidate.graph, result.finding) then
        return "other"
    end
    return "interesting", result.finding
end

---@param candidate tg.Candidate
---@param upcoming tg.Upcoming
---@param best tg.Graph
function Trials:screen(candidate, upcoming, best)
    local batch, graphs = { candidate }, { candidate.graph }
    while #batch < MOST_SHARING and upcoming(#batch) do
        batch[#batch + 1] = upcoming(#batch)
        graphs[#batch] = batch[#batch].graph
    end
    local passing, has_compiled = self.options.screen(graphs, best)
    self.count = self.count + (has_compiled and 1 or 0)
    for i = 1, math.min(passing + 1, #batch) do
        self.is_screened[batch[i].digest] = true
        self.rejected[batch[i].digest] = i <= passing and "screened" or nil
    end
end

---@param candidate tg.Candidate
---@param upcoming tg.Upcoming?
---@param best tg.Graph? allows a shared compile
---@return tg.Outcome
---@return any finding
function Trials:outcome_of(candidate, upcoming, best)
    local digest, finding = candidate.digest, nil
    local is_worth_sharing = self.misses >= MISSES_BEFORE_SHARING and self.attempts == 1
    local is_new = not self.rejected[digest] and not self.is_screened[digest]
    if best and self.options.screen and is_worth_sharing and is_new then
        self:screen(candidate, upcoming, best)
    end
    local outcome = self.rejected[digest]
    if not outcome or (outcome == "screened" and not best) then
        outcome, finding = self:run(candidate, upcoming or function() end)
        self.rejected[digest] = outcome ~= "interesting" and outcome or nil
        self.misses = outcome == "interesting" and 0 or self.misses + 1
    end
    return outcome, finding
end

function Trials:__close()
    local _ <close> = self.folder
    local _ <close> = self.pool
end

---@param options tg.ReduceOptions
---@param first_seconds number that the test took on the whole graph
---@return tg.Trials trials to be closed
return function(options, first_seconds)
    local limits = core.limits()
    local jobs = options.jobs or limits.jobs or 1
    local trials = { options = options, count = 1, attempts = 1, misses = 0, rejected = {}, is_screened = {} }
    trials.lookahead = (jobs - 1) * LOOKAHEAD_PER_JOB
    if (jobs > 1 or options.is_timed) and not limits.is_in_process then
        local function work(request)
            local graph = core.load(request.path)
            os.remove(request.path)
            os.remove(request.data or request.path)
            return attempt(options.test, graph, request.attempts)
        end
        local seconds = options.is_timed and math.max(limits.timeout, TIMEOUT_IN_FIRST_TRIALS * first_seconds) or nil
        trials.folder, trials.pool = core.scratch(), new_pool(work, { size = jobs, seconds = seconds })
    end
    return setmetatable(trials, Trials)
end
