-- The test that holds a reduction to the failure that it started from.
local core = require "tg.core"

local failure = {}

---A slow compiler runs each graph twice anyway.
local REPEATS_IF_SLOW = 1
local SHORTEST_TIMEOUT, TIMEOUT_IN_WHOLE_GRAPHS = 3, 10

---@param result table of tg.diff
---@param flags {strict: boolean}
---@return boolean
function failure.is_one(result, flags)
    return result.verdict == "bug" or result.verdict == "crash" or (flags.strict and result.verdict == "precision")
end

---@param flags tg.SideFlags
---@param more tg.DiffOptions?
---@return tg.DiffOptions
function failure.sides_of(flags, more)
    local sides = { on = flags.on, against = flags.against, rtol = flags.rtol, atol = flags.atol, runs = flags.runs }
    return setmetatable(sides, { __index = more })
end

---@param result table of tg.diff
---@return string target the one at fault; of two, or of none, the first
function failure.guilty_side(result)
    return result.side == result.against and result.against or result.on
end

---What tg.bisect gives; or tg.diff, for a target with nothing to switch off.
---@param graph tg.Graph
---@param sides tg.DiffOptions
---@return table
function failure.blame(graph, sides)
    return core.if_available(core.bisect, graph, sides) or core.diff(graph, sides)
end

---@param result table of tg.diff
---@return boolean
function failure.is_of_gradient(result)
    return (result.worst and result.worst.mismatch or ""):find "^its backward pass" ~= nil
end

---@param result table of tg.diff
---@return string
local function signature_of(result)
    return ("%s %s %s %s"):format(result.verdict, result.side, result.cause, failure.is_of_gradient(result))
end

---@param number any
---@return string
local function class_of(number)
    return number ~= number and "nan" or (number == math.huge or number == -math.huge) and "inf" or "finite"
end

---An edit may give the runs of a region other numbers.
---@param name string?
---@return string
local function in_any_run(name)
    return (tostring(name):gsub("^([^.]+)%.%d+%.", "%1.*."))
end

---Where a value is wrong, and how. Other sizes or data could trade that for another bug in the same ops.
---@param result table of tg.diff
---@return string
local function symptom_of(result)
    local worst = result.worst or {}
    local value = in_any_run(worst.value)
    return ("%s %s %s %s"):format(value, worst.mismatch ~= nil, class_of(worst.got), class_of(worst.expected))
end

---@param graph tg.Graph
---@return string
local function outline_of(graph)
    return ("%d ops, %d in regions, %d outputs"):format(#graph:ops(), #graph:region_ops(), #graph:outputs())
end

---The ops that a value comes from, itself included. A write counts for all that its memory may reach.
---@param graph tg.Graph
---@param name string
---@return table<string, boolean> by name, in any run
local function sources_of(graph, name)
    local is_source, ops = { [in_any_run(name)] = true }, graph:ops(true)
    for i = #ops, 1, -1 do
        local is_needed = ops[i].op:find "_$"
        for _, result in ipairs(ops[i].results) do
            is_needed = is_needed or is_source[in_any_run(result.name)]
        end
        for _, list in ipairs(is_needed and { ops[i].results, ops[i].operands } or {}) do
            for _, value in ipairs(list) do
                is_source[in_any_run(value.name)] = true
            end
        end
    end
    return is_source
end

---A wrong value is in the same place if it comes from the first wrong op, or leads up to it.
---@param graph tg.Graph
---@param first table of tg.diff
---@return fun(candidate: tg.Graph, result: table): boolean
local function place_test(graph, first)
    local function is_op(within, name)
        return name and within:node(name) and within:node(name).op ~= "input"
    end
    local leads_up = first.verdict ~= "crash" and is_op(graph, first.node) and sources_of(graph, first.node)
    return function(candidate, result)
        if not leads_up or not is_op(candidate, result.node) or leads_up[in_any_run(result.node)] then
            return true
        end
        local is_cut = candidate:node(first.node) and not is_op(candidate, first.node)
        return not is_cut and sources_of(candidate, result.node)[in_any_run(first.node)] or false
    end
end

---The best graph goes last, as a control: unless that or another part fails, sharing hides this bug.
---@param sides tg.DiffOptions
---@return fun(candidates: tg.Graph[], best: tg.Graph): integer, boolean
local function shared_compile(sides)
    local is_blind = false
    return function(candidates, best)
        local whole, count = core.side_by_side(candidates, best)
        if is_blind or count < 2 then
            return 0, false
        end
        local ran, result = pcall(core.diff, core.in_one_build(whole), sides)
        is_blind = ran and (result.verdict == "exact" or result.verdict == "noise")
        local part = ran and result.verdict ~= "crash" and result.node and result.node:match "^part(%d+)_"
        return part and tonumber(part) - 1 or 0, true
    end
end

---@param graph tg.Graph
---@param first table of tg.diff
---@param sides tg.DiffOptions
---@param on_other fun(candidate: tg.Graph)
---@return fun(candidate: tg.Graph, result: table): boolean
local function sameness_test(graph, first, sides, on_other)
    local is_seen, symptoms, is_in_place = {}, {}, place_test(graph, first)
    return function(candidate, result)
        local signature, outline = signature_of(result), outline_of(candidate)
        if signature ~= signature_of(first) or not is_in_place(candidate, result) then
            if not is_seen[signature] then
                is_seen[signature] = true
                on_other(candidate)
            end
            return false
        end
        if outline == outline_of(graph) and not symptoms[outline] then
            symptoms[outline] = symptom_of(#graph:ops() == 1 and first or core.diff(graph, sides))
        end
        symptoms[outline] = symptoms[outline] or symptom_of(result)
        return symptoms[outline] == symptom_of(result)
    end
end

---Where one candidate hangs, many will. They need not get much longer than the whole graph takes.
---@param graph tg.Graph
---@param sides tg.DiffOptions
local function shorten_timeout(graph, sides)
    local started = core.clock()
    pcall(core.diff, graph, sides)
    local enough = math.max(SHORTEST_TIMEOUT, TIMEOUT_IN_WHOLE_GRAPHS * (core.clock() - started))
    sides.timeout = enough < core.limits().timeout and enough or nil
end

---@param graph tg.Graph
---@param first table its diff, which is a failure
---@param flags tg.SideFlags
---@param on_other fun(candidate: tg.Graph) is given the first graph with each other failure
---@return tg.ReduceOptions
function failure.options_for(graph, first, flags, on_other)
    local sides = failure.sides_of(flags, { quick = true })
    local is_first = true
    local may_shorten = first.cause ~= "timeout" and not flags.caches_compiles
    local names_its_part = first.verdict ~= "crash" and not failure.is_of_gradient(first)
    local function test(candidate)
        if is_first then
            is_first = false
            return first
        end
        -- An edit can feed an op what it refuses, such as an index out of range.
        local ran, result = pcall(core.diff, candidate, sides)
        if may_shorten and ran and result.cause == "timeout" then
            may_shorten = false
            shorten_timeout(graph, sides)
        end
        return ran and failure.is_one(result, flags) and result, not ran or result.verdict == "unsure"
    end
    return {
        test = test,
        accepts = sameness_test(graph, first, sides, on_other),
        screen = flags.compiles_slowly and names_its_part and shared_compile(sides) or nil,
        repeats = flags.compiles_slowly and REPEATS_IF_SLOW or nil,
        suspect = first.node,
        jobs = flags.jobs,
    }
end

return failure
