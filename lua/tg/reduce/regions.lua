-- Strategies for graphs inside graphs. The first does without the control op, and the others serve
-- a failure that needs it.
local steps = require "tg.reduce.steps"

local regions = {}

---The first and the last run of each region, where a loop is likeliest to differ from its middle.
---@param node tg.Node
---@return tg.Run[]
local function telling_runs(node)
    local runs, telling = node.runs, {}
    for i, run in ipairs(runs) do
        telling[#telling + 1] = (i <= 2 or i > #runs - 2) and run or nil
    end
    return telling
end

---@param search tg.Search
---@param try fun(node: tg.Node): boolean
local function each_control_op(search, try)
    local place = search.graph:originals() and 0 or #search.graph:ops()
    while place > 0 do
        local op = search.graph:ops()[place]
        if op and #op.runs > 0 then
            try(op)
        end
        place = place - 1
    end
end

---Tries one turn or the branch as a graph of its own, and then all runs in the control op's place.
---@param search tg.Search
function regions.open(search)
    each_control_op(search, function(op)
        for _, run in ipairs(telling_runs(op)) do
            if search:try { outputs = run.results, cut = run.arguments } then
                return true
            end
        end
        return search:try { open = { op } }
    end)
end

---Starts a loop at its last turn, or else ever earlier.
---@param search tg.Search
function regions.shorten_loops(search)
    each_control_op(search, function(op)
        local runs = op.runs
        local turns, left = runs[#runs].turn - (op.op == "while_loop" and 1 or 0), 1
        while left < 2 * turns do
            if search:try { loop = op, turn = math.max(1, turns - left + 1) } then
                return true
            end
            left = left * 2
        end
        return false
    end)
end

---Lets an operand stand in for an op's result, inside a region.
---@param search tg.Search
function regions.bypass_inside(search)
    if search.graph:originals() then
        return
    end
    local function region_ops()
        return search.graph:region_ops()
    end
    for op in steps.from_last(region_ops) do
        for _, operand in ipairs(op.operands) do
            if search:try { region = op.region, bypass = { [op.name] = operand } } then
                break
            end
        end
    end
end

return regions
