-- What a comparison of two runs has covered, and how their difference grows.
local flow = require "tg.runs.flow"

local coverage = {}

---@class tg.runs.Growth
---@field name string a step's number, or a layer
---@field compared integer
---@field differing integer
---@field distance number the median of those that differ
---@field phase string?

---@param values tg.runs.Value[]
---@param group_of fun(value: tg.runs.Value): any, string?, string? its key, name and phase; nil leaves it out
---@return tg.runs.Growth[]
local function growth(values, group_of)
    local rows, groups = {}, {}
    for _, value in ipairs(values) do
        local key, name, phase = group_of(value)
        if key and flow.is_compared(value) and not value.is_reordered then
            if not groups[key] then
                rows[#rows + 1] = { name = name, phase = phase, compared = 0, differing = 0, distance = 0 }
                groups[key] = { row = rows[#rows] }
            end
            groups[key].row.compared = groups[key].row.compared + 1
            groups[key][#groups[key] + 1] = value.differs and value.distance or nil
        end
    end
    for _, group in pairs(groups) do
        table.sort(group)
        group.row.differing, group.row.distance = #group, group[#group // 2 + 1] or 0
    end
    return rows
end

---@param values tg.runs.Value[]
---@return tg.runs.Growth[]
function coverage.by_step(values)
    return growth(values, function(value)
        return value.step.step, tostring(value.step.step)
    end)
end

---A value that belongs to no layer stands under its line.
---@param values tg.runs.Value[]
---@param step tg.runs.Step
---@return tg.runs.Growth[]
function coverage.by_layer(values, step)
    local phase = "forward"
    return growth(values, function(value)
        local place = value.place
        if value.step.turn ~= step.turn then
            return nil
        end
        phase = place.phase == "backward" and "backward" or phase == "forward" and phase or "update"
        local name = place.layer ~= "" and place.layer or place.source or "elsewhere"
        return phase .. name, name, phase
    end)
end

---A constant, or a test whose outcome would show in what follows, may be in one run alone.
---@param value tg.runs.Value
---@return string? why nothing can be said of it
local function gap_at(value)
    if value.has_batch_inside then
        return "their batch is not their first dim"
    elseif value.is_covered or not value.summaries[1] or value.inflow.mixes_rows then
        return nil
    elseif value.is_reordered and value.distance then
        return "the other run has their numbers in another order, and nothing later shows whether that matters"
    elseif value.is_batched and value.partner.summaries[1] then
        return "the runs have no part of their rows in common that both have kept"
    end
    local is_checked = value.partner or value.is_judged and value.place.is_compiled
    local reads_nothing = #value.inputs == 0 or value.place.op:find "^new_" or value.place.op:find "_like$"
    local is_aside = value.place.dtype == "bool" or (reads_nothing and value.place.kind ~= "random")
    return not is_checked and not is_aside and "the other run does not compute them" or nil
end

---@param values tg.runs.Value[]
---@param name string of the run
---@return {what: string, why: string}[]
function coverage.gaps(values, name)
    local gaps, by_reason = {}, {}
    for _, value in ipairs(values) do
        local why = gap_at(value)
        if why and not by_reason[why] then
            gaps[#gaps + 1] = { first = value, count = 0, why = why }
            by_reason[why] = gaps[#gaps]
        end
        if why then
            by_reason[why].count = by_reason[why].count + 1
        end
    end
    for i, gap in ipairs(gaps) do
        local place, step = gap.first.place, gap.first.step.step
        local from = ("%s%s in step %d"):format(place.op, place.source and " at " .. place.source or "", step)
        local what = ("%d value%s of %s, from %s"):format(gap.count, gap.count == 1 and "" or "s", name, from)
        gaps[i] = { what = what, why = gap.why }
    end
    return gaps
end

---@param values tg.runs.Value[]
---@return integer compared
---@return integer mixed those that combine the rows of a batch that the other run has a part of
function coverage.counts(values)
    local compared, mixed = 0, 0
    for _, value in ipairs(values) do
        compared = compared + (flow.is_compared(value) and 1 or 0)
        mixed = mixed + (value.inflow.mixes_rows and not flow.is_compared(value) and 1 or 0)
    end
    return compared, mixed
end

return coverage
