-- The test that holds a reduction to the failure that it started from.
local tg = require "tg"

---@param result table of tg.diff
---@return string
local function signature_of(result)
    return ("%s %s %s"):format(result.verdict, result.side, result.cause)
end

---@param number any
---@return string
local function class_of(number)
    return number ~= number and "nan" or (number == math.huge or number == -math.huge) and "inf" or "finite"
end

---Where a value is wrong, and how. Other sizes or data could trade that for another bug in the same ops.
---@param result table of tg.diff
---@return string
local function symptom_of(result)
    local worst = result.worst or {}
    return ("%s %s %s %s"):format(worst.value, worst.mismatch ~= nil, class_of(worst.got), class_of(worst.expected))
end

---@param graph tg.Graph
---@return string
local function outline_of(graph)
    return ("%d ops, %d outputs"):format(#graph:ops(), #graph:outputs())
end

---@param graph tg.Graph
---@param flags tg.ReduceFlags
---@param on_other fun(candidate: tg.Graph) is given the first graph with each other signature
---@return tg.ReduceOptions? options nil if the graph does not fail
---@return table first the graph's own diff
return function(graph, flags, on_other)
    local function is_failure(result)
        return result.verdict == "bug" or result.verdict == "crash" or (flags.strict and result.verdict == "precision")
    end
    local sides = { on = flags.on, against = flags.against, rtol = flags.rtol, atol = flags.atol }
    local first = tg.diff(graph, sides)
    if not is_failure(first) then
        return nil, first
    end
    sides.quick = true
    local is_seen, symptoms = { [signature_of(first)] = true }, {}
    local function test(candidate)
        if candidate == graph then
            return first
        end
        -- An edit can feed an op what it refuses, such as an index out of range.
        local ran, result = pcall(tg.diff, candidate, sides)
        if not ran or not is_failure(result) then
            return false, not ran or result.verdict == "unsure"
        end
        local signature, outline = signature_of(result), outline_of(candidate)
        if not is_seen[signature] then
            is_seen[signature] = true
            on_other(candidate)
        end
        if signature ~= signature_of(first) then
            return false, true
        end
        if outline == outline_of(graph) and not symptoms[outline] then
            symptoms[outline] = symptom_of(tg.diff(graph, sides))
        end
        symptoms[outline] = symptoms[outline] or symptom_of(result)
        return symptoms[outline] == symptom_of(result) and result, true
    end
    return { test = test, suspect = first.node }, first
end
