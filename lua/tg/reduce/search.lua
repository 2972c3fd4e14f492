-- What strategies work with. They try one edit at a time; to learn which would follow, a scout runs
-- them a second time, is told what really happened so far, and then hears only of failures.
local literal = require "tg.literal"
local shrinking = require "tg.reduce.shrinking"
local steps = require "tg.reduce.steps"

---@class tg.Search
---@field graph tg.Graph the smallest interesting graph so far
---@field finding any what the test gave for it
---@field options tg.ReduceOptions
---@field trials integer
---@field runner tg.Trials
---@field package sizes integer[] of the graph
---@field package built table<string, tg.Candidate|false> by edit, for this graph
---@field package history table[] the graph and finding at this strategy's start, and after each try
---@field package remaining tg.Strategy[] this strategy, and the others in the order in which they follow
---@field package scout fun(): tg.Candidate?
---@field package ahead tg.Candidate[] that the scout has found
local Search = {}
Search.__index = Search

local MOST_WRITTEN_OUT = 4096

---@param graph tg.Graph
---@return integer[] what makes a graph large, the most important first
local function measure(graph)
    local elements, strided, dims, unusual = 0, 0, 0, 0
    for _, input in ipairs(graph:inputs()) do
        local count = 1
        for _, length in ipairs(input.shape) do
            count = count * length
        end
        elements, dims = elements + count, dims + #input.shape
        strided = strided + (shrinking.is_dense(input) and 0 or 1)
        unusual = unusual + (shrinking.plain_dtypes[input.dtype] and 1 or 0)
    end
    local text = elements <= MOST_WRITTEN_OUT and graph:text() or tostring(graph)
    local _, left_out = text:gsub("= %[%.%.%.%]", "")
    local _, in_files = text:gsub("= file%(", "")
    local stored = left_out + in_files
    local in_regions = graph:originals() and 0 or #graph:region_ops()
    local in_runs, outputs, inputs = #graph:ops(true) - #graph:ops(), #graph:outputs(), #graph:inputs()
    return { in_regions, #steps.of(graph), in_runs, outputs, inputs, elements, strided, dims, unusual, stored, #text }
end

---@param candidate tg.Graph
---@return boolean
function Search:is_smaller(candidate)
    if candidate:language() ~= self.graph:language() then
        return self.graph:language() == "mlir" -- its ops are those that it has without its text
    end
    for i, size in ipairs(measure(candidate)) do
        if size ~= self.sizes[i] then
            return size < self.sizes[i]
        end
    end
    return false
end

---@param edit tg.Edit
---@return tg.Candidate|false candidate false unless it is valid and smaller
function Search:candidate_for(edit)
    local key = literal.of(edit)
    if self.built[key] == nil or (self.built[key] and not self.built[key].graph) then
        local graph = self.graph:edit(edit)
        self.built[key] = graph and self:is_smaller(graph) and { graph = graph, digest = graph:digest() }
            or (not graph and edit.otherwise and self:candidate_for(edit.otherwise))
            or false
    end
    return self.built[key]
end

---@param edit tg.Edit
---@return tg.Candidate|false
function Search:untried(edit)
    local known = self.built[literal.of(edit)]
    local candidate = known or self:candidate_for(edit)
    return candidate and not self.runner.rejected[candidate.digest] and self:candidate_for(edit)
end

---Runs the test, unless it has already rejected that graph.
---@param graph tg.Graph
---@return tg.Outcome
---@return any finding
function Search:outcome_of(graph)
    return self.runner:outcome_of { graph = graph, digest = graph:digest() }
end

---@return fun(): tg.Candidate? next what would be tried from the present edit on
function Search:new_scout()
    local history, told = table.move(self.history, 1, #self.history, 1, {}), 1
    local scout = setmetatable({ graph = history[1].graph, finding = history[1].finding }, { __index = self })
    function scout.try(_, edit)
        if told < #history then
            told = told + 1
            scout.graph, scout.finding = history[told].graph, history[told].finding
            return history[told].graph ~= history[told - 1].graph
        end
        local candidate = self:untried(edit)
        return candidate and coroutine.yield(candidate) or false
    end
    local remaining = self.remaining
    local walk = coroutine.create(function()
        for _, strategy in ipairs(remaining) do
            strategy.run(scout)
        end
    end)
    return function()
        local is_going, candidate = coroutine.resume(walk) -- an error is met again in earnest
        return is_going and candidate or nil
    end
end

---@param present tg.Candidate
---@return tg.Upcoming
function Search:upcoming_after(present)
    local waiting, is_listed = {}, { [present.digest] = true }
    local function add(candidate)
        if not is_listed[candidate.digest] and not self.runner.rejected[candidate.digest] then
            waiting[#waiting + 1], is_listed[candidate.digest] = candidate, true
        end
    end
    for _, candidate in ipairs(self.ahead) do
        add(candidate)
    end
    self.ahead = waiting
    return function(n)
        self.scout = self.scout or self:new_scout()
        while not waiting[n] do
            local candidate = self.scout()
            if not candidate then
                break
            end
            add(candidate)
        end
        return waiting[n]
    end
end

---@param graph tg.Graph
---@param finding any
function Search:go_on_from(graph, finding)
    self.graph, self.finding, self.sizes = graph, finding, measure(graph)
    self.built, self.ahead, self.scout = {}, {}, nil
end

---Tests the best graph with an edit applied, and keeps the result if it is smaller and interesting.
---After a success, nodes of the old graph are of no more use, but their names are.
---@param edit tg.Edit
---@return boolean
function Search:try(edit)
    local candidate, before = self:untried(edit), self.graph
    if candidate then
        local outcome, finding = self.runner:outcome_of(candidate, self:upcoming_after(candidate), self.graph)
        self.trials = self.runner.count
        if outcome == "interesting" then
            self:go_on_from(candidate.graph, finding)
        end
        candidate.graph = nil -- a large graph has many large candidates
        local hook = outcome == "interesting" and self.options.on_progress or self.options.on_trial
        if hook then
            hook(self.graph, self.trials)
        end
    end
    self.history[#self.history + 1] = { graph = self.graph, finding = self.finding }
    return self.graph ~= before
end

---Runs the strategies in turn until none helps.
---@param strategies tg.Strategy[]
function Search:exhaust(strategies)
    self:go_on_from(self.graph, self.finding)
    local order, fruitless = table.move(strategies, 1, #strategies, 1, {}), 0
    while fruitless < #order do
        local before = self.graph
        self.history, self.remaining = { { graph = before, finding = self.finding } }, order
        self.ahead, self.scout = {}, nil
        order[1].run(self)
        fruitless = self.graph == before and fruitless + 1 or 0
        order = table.move(order, 2, #order, 1, { [#order] = order[1] })
    end
end

---@param graph tg.Graph
---@param finding any
---@param options tg.ReduceOptions
---@param runner tg.Trials
---@return tg.Search
return function(graph, finding, options, runner)
    return setmetatable({ graph = graph, finding = finding, options = options, runner = runner, trials = 1 }, Search)
end
