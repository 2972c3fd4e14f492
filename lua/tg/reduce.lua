-- The reduction loop: strategies propose edits, and a smaller graph that passes the test is kept.
local default_strategies = require "tg.strategies"

---@class tg.ReduceOptions
---@field test fun(candidate: tg.Graph): any truthy while the candidate is still interesting
---@field strategies tg.Strategy[]? tg.strategies by default
---@field suspect string? the name of a node to try first on its own
---@field on_progress fun(best: tg.Graph, trials: integer)? called for each better graph

---What a strategy works with.
---@class tg.Search
---@field graph tg.Graph the smallest interesting graph so far
---@field options tg.ReduceOptions
---@field trials integer
---@field package rejected table<string, boolean>
local Search = {}
Search.__index = Search

---@param graph tg.Graph
---@return integer[] what makes a graph large, the most important first
local function measure(graph)
    local elements, strided = 0, 0
    for _, input in ipairs(graph:inputs()) do
        local count, is_dense = 1, input.offset == 0
        for dim = #input.shape, 1, -1 do
            is_dense = is_dense and (input.shape[dim] <= 1 or input.strides[dim] == count)
            count = count * input.shape[dim]
        end
        elements = elements + count
        strided = strided + (is_dense and 0 or 1)
    end
    return { #graph:ops(), #graph:outputs(), #graph:inputs(), elements, strided }
end

---@param a tg.Graph
---@param b tg.Graph
---@return boolean
local function is_smaller(a, b)
    local sizes, others = measure(a), measure(b)
    for i, size in ipairs(sizes) do
        if size ~= others[i] then
            return size < others[i]
        end
    end
    return false
end

---Tests the best graph with an edit applied, and keeps the result if it is smaller and interesting.
---After a success, nodes of the old graph are of no more use, but their names are.
---@param edit tg.Edit
---@return boolean
function Search:try(edit)
    local candidate = self.graph:edit(edit)
    if not candidate or not is_smaller(candidate, self.graph) then
        return false
    end
    local listing = tostring(candidate)
    if self.rejected[listing] then
        return false
    end
    self.trials = self.trials + 1
    if not self.options.test(candidate) then
        self.rejected[listing] = true
        return false
    end
    self.graph = candidate
    if self.options.on_progress then
        self.options.on_progress(candidate, self.trials)
    end
    return true
end

---Shrinks a graph for as long as `options.test` finds it interesting.
---@param graph tg.Graph
---@param options tg.ReduceOptions
---@return tg.Graph smallest
---@return {trials: integer} statistics
return function(graph, options)
    if type(options) ~= "table" or type(options.test) ~= "function" then
        error("tg.reduce needs a table of options with a function 'test'", 2)
    end
    if not options.test(graph) then
        error("nothing to reduce: the test does not find the graph itself interesting", 0)
    end
    local search = setmetatable({ graph = graph, options = options, trials = 1, rejected = {} }, Search)
    repeat
        local before = search.graph
        for _, strategy in ipairs(options.strategies or default_strategies) do
            strategy.run(search)
        end
    until search.graph == before
    return search.graph, { trials = search.trials }
end
