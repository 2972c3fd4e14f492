-- The reduction loop: strategies propose edits, and a smaller graph that passes the test is kept.
local default_strategies = require "tg.strategies"
local find_needs = require "tg.needs"
local shrinking = require "tg.shrinking"

---@class tg.ReduceOptions
---@field test fun(candidate: tg.Graph): any, boolean? truthy while the candidate is still interesting.
---The result of tg.diff also shows where to crop. A second result of true says that it fails in another way
---@field strategies tg.Strategy[]? tg.strategies by default
---@field suspect string? the name of a node to try first on its own
---@field on_progress fun(best: tg.Graph, trials: integer)? called for each better graph

---@alias tg.Outcome "interesting"|"passes"|"other"

---What a strategy works with.
---@class tg.Search
---@field graph tg.Graph the smallest interesting graph so far
---@field finding any what the test gave for it
---@field options tg.ReduceOptions
---@field trials integer
---@field package rejected table<string, tg.Outcome> by digest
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
    return { #graph:ops(), #graph:outputs(), #graph:inputs(), elements, strided, dims, unusual, stored, #text }
end

---@param candidate tg.Graph
---@return boolean
function Search:is_smaller(candidate)
    local sizes, others = measure(candidate), measure(self.graph)
    for i, size in ipairs(sizes) do
        if size ~= others[i] then
            return size < others[i]
        end
    end
    return false
end

---Runs the test, unless it has already rejected that graph.
---@param candidate tg.Graph
---@return tg.Outcome
---@return any finding
function Search:outcome_of(candidate)
    local digest = candidate:digest()
    if self.rejected[digest] then
        return self.rejected[digest]
    end
    self.trials = self.trials + 1
    local finding, is_other = self.options.test(candidate)
    if finding then
        return "interesting", finding
    end
    self.rejected[digest] = is_other == true and "other" or "passes"
    return self.rejected[digest]
end

---Tests the best graph with an edit applied, and keeps the result if it is smaller and interesting.
---After a success, nodes of the old graph are of no more use, but their names are.
---@param edit tg.Edit
---@return boolean
function Search:try(edit)
    local candidate = self.graph:edit(edit)
    if not candidate or not self:is_smaller(candidate) then
        return false
    end
    local outcome, finding = self:outcome_of(candidate)
    if outcome ~= "interesting" then
        return false
    end
    self.graph, self.finding = candidate, finding
    if self.options.on_progress then
        self.options.on_progress(candidate, self.trials)
    end
    return true
end

---Shrinks a graph for as long as `options.test` finds it interesting.
---@param graph tg.Graph
---@param options tg.ReduceOptions
---@return tg.Graph smallest
---@return {trials: integer, needs: string[], passing: tg.Graph?} statistics
return function(graph, options)
    if type(options) ~= "table" or type(options.test) ~= "function" then
        error("tg.reduce needs a table of options with a function 'test'", 2)
    end
    local finding = options.test(graph)
    if not finding then
        error("nothing to reduce: the test does not find the graph itself interesting", 0)
    end
    local search = setmetatable({ graph = graph, options = options, trials = 1, rejected = {} }, Search)
    search.finding = finding
    repeat
        local before = search.graph
        for _, strategy in ipairs(options.strategies or default_strategies) do
            strategy.run(search)
        end
    until search.graph == before
    local needs, passing = find_needs(search)
    return search.graph, { trials = search.trials, needs = needs, passing = passing }
end
