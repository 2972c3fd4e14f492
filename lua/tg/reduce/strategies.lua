-- The built-in ways to shrink a graph, from the boldest to the most careful.
local regions = require "tg.reduce.regions"
local shrinking = require "tg.reduce.shrinking"
local steps = require "tg.reduce.steps"

---@class tg.Strategy
---@field name string
---@field run fun(search: tg.Search) calls search:try with edits

---@param ops tg.Step[]
---@param first integer
---@param last integer
---@return tg.Node[] values every result of those ops
local function results_of(ops, first, last)
    local values = {}
    for i = first, last do
        table.move(ops[i].results, 1, #ops[i].results, #values + 1, values)
    end
    return values
end

---@param list any[]
---@return table<any, boolean>
local function set_of(list)
    local set = {}
    for _, item in ipairs(list) do
        set[item] = true
    end
    return set
end

---The outputs that keep everything else alive once a run of ops is gone: the old ones that it did
---not make, and what it alone read.
---@param graph tg.Graph
---@param ops tg.Step[]
---@param first integer
---@param last integer
---@return tg.Node[]
local function outputs_without(graph, ops, first, last)
    local outputs, passed_over = {}, set_of(results_of(ops, first, last))
    local function add(value)
        if value.op ~= "input" and not passed_over[value] then
            outputs[#outputs + 1] = value
            passed_over[value] = true
        end
    end
    for _, output in ipairs(graph:outputs()) do
        if tostring(output) ~= "none" then
            add(output)
        end
    end
    for i, op in ipairs(ops) do
        if i < first or i > last then
            for _, operand in ipairs(op.operands) do
                passed_over[operand] = true
            end
        end
    end
    for i = first, last do
        for _, operand in ipairs(ops[i].operands) do
            add(operand)
        end
    end
    return outputs
end

---@param graph tg.Graph
---@param values tg.Node[]
---@param distance integer
---@return tg.Node[] edge the values that lie so many ops before them, and no nearer
local function values_before(graph, values, distance)
    local is_seen, operands_of = set_of(values), steps.operands_in(graph)
    for _ = 1, distance do
        local earlier = {}
        for _, value in ipairs(values) do
            for _, operand in ipairs(operands_of(value)) do
                earlier[#earlier + 1] = not is_seen[operand] and operand or nil
                is_seen[operand] = true
            end
        end
        values = earlier
    end
    return values
end

---Tries the suspect alone on its recorded operands, then with ever more of what leads up to it.
---@param search tg.Search
local function isolate_suspect(search)
    local suspect = search.options.suspect and search.graph:node(search.options.suspect)
    local distance = 1
    while suspect do
        local edge = values_before(search.graph, { suspect }, distance)
        if search:try { outputs = { suspect }, cut = edge } or #edge == 0 then
            return
        end
        distance = distance * 2
    end
end

---Delta debugging over a list that changes with each success: offers ever shorter runs of it for
---removal, the last run first.
---@param length fun(): integer
---@param try_without fun(first: integer, last: integer): boolean
local function remove_runs(length, try_without)
    local run = length()
    while run > 0 do
        run = math.max(1, math.min(run, length()) // 2)
        local last = length()
        while last > 0 do
            local first = math.max(1, last - run + 1)
            try_without(first, last)
            last = math.min(first - 1, length())
        end
        run = run > 1 and run or 0
    end
end

---@param search tg.Search
local function drop_outputs(search)
    remove_runs(function()
        return #search.graph:outputs()
    end, function(first, last)
        local kept = {}
        for i, output in ipairs(search.graph:outputs()) do
            if i < first or i > last then
                kept[#kept + 1] = output
            end
        end
        return #kept > 0 and (search:try { outputs = kept } or search:try { outputs = kept, writes = true })
    end)
end

---Removes runs of ops. What they made becomes recorded inputs; what they read is dropped with them
---if that will do, and else becomes outputs.
---@param search tg.Search
local function cut_ops(search)
    remove_runs(function()
        return #steps.of(search.graph)
    end, function(first, last)
        local graph = search.graph
        local ops = steps.of(graph)
        local cut, outputs = results_of(ops, first, last), outputs_without(graph, ops, first, last)
        return (last < #ops and search:try { cut = cut })
            or (#outputs > 0 and search:try { cut = cut, outputs = outputs })
    end)
end

---Lets an operand of the same type stand in for an op's result.
---@param search tg.Search
local function bypass_ops(search)
    for op in steps.backwards(search) do
        for _, operand in ipairs(op.operands) do
            if search:try { bypass = { [op.label and op.results[1] or op] = operand } } then
                break
            end
        end
    end
end

local MOST_FOR_TWINS = 12 -- ops

---A compiler merges equal computations, so a failure that needs two of them often needs only one.
---@param search tg.Search
local function merge_twins(search)
    local function kind_of(step)
        return step.label or step.op
    end
    if #steps.of(search.graph) > MOST_FOR_TWINS then
        return
    end
    for op, place, all in steps.backwards(search) do
        for earlier = 1, place - 1 do
            local is_alike = kind_of(all[earlier]) == kind_of(op) and #op.results == 1
            if is_alike and search:try { bypass = { [op.results[1]] = all[earlier].results[1] } } then
                break
            end
        end
    end
end

---Drops unused inputs, and gives the others plain strides and storages of their own.
---@param search tg.Search
local function tidy_inputs(search)
    search:try {}
    for _, input in ipairs(search.graph:inputs()) do
        if search.graph:node(input.name) and not input.is_scalar then
            search:try { cut = { input.name }, dense = true }
        end
    end
end

---A function of MLIR has the same ops once tgdb writes it anew, and its types are then free to change.
---@param search tg.Search
local function write_anew(search)
    if search.graph:language() == "mlir" then
        search:try { spelt = true }
    end
end

---@type tg.Strategy[]
return {
    { name = "write-anew", run = write_anew },
    { name = "isolate-suspect", run = isolate_suspect },
    { name = "drop-outputs", run = drop_outputs },
    { name = "cut-ops", run = cut_ops },
    { name = "open-regions", run = regions.open },
    { name = "shorten-loops", run = regions.shorten_loops },
    { name = "bypass-ops", run = bypass_ops },
    { name = "merge-twins", run = merge_twins },
    { name = "bypass-in-regions", run = regions.bypass_inside },
    { name = "tidy-inputs", run = tidy_inputs },
    { name = "slice-to-worst", run = shrinking.slice_to_worst },
    { name = "drop-options", run = shrinking.drop_options },
    { name = "shrink-sizes", run = shrinking.shrink_sizes },
    { name = "lower-ranks", run = shrinking.lower_ranks },
    { name = "simplify-dtypes", run = shrinking.simplify_dtypes },
    { name = "simplify-data", run = shrinking.simplify_data },
}
