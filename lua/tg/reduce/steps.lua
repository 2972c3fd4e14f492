-- What a reduction removes one at a time: the nodes of an imported model if it still has them, and
-- else ops.
local steps = {}

---@alias tg.Step tg.Node|tg.Original

---@param graph tg.Graph
---@return tg.Step[]
function steps.of(graph)
    return graph:originals() or graph:ops()
end

---@param graph tg.Graph
---@return fun(value: tg.Node): tg.Node[] operands of the step that gives a value
function steps.operands_in(graph)
    local originals, by_result = graph:originals(), {}
    for _, original in ipairs(originals or {}) do
        for _, result in ipairs(original.results) do
            by_result[result] = original.operands
        end
    end
    return function(value)
        return originals and (by_result[value] or {}) or value.operands
    end
end

---Goes through a list from its end. A trial may shorten the list, so it is made anew for each place.
---@generic T
---@param list fun(): T[]
---@return fun(): T?, integer?, T[]? iterator over each item, its place, and the list as it then is
function steps.from_last(list)
    local place = math.huge
    return function()
        local items = list()
        place = math.min(place - 1, #items)
        return items[place], place, items
    end
end

---@param search tg.Search
---@return fun(): table?, integer?, table[]? iterator as of from_last, over the steps of its best graph
function steps.backwards(search)
    return steps.from_last(function()
        return steps.of(search.graph)
    end)
end

return steps
