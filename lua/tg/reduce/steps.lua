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

return steps
