-- What flows into each value of one run from the last values that could be compared with the other.
local match = require "tg.runs.match"

local flow = { SMOOTH = 0, STEEP = 1, STEPPED = 2 }

---@class tg.runs.Flow
---@field differs boolean one of those has other bits
---@field distance number of the farthest
---@field rounding number that the ops since then may have added
---@field roughness integer? how far one of those ops can turn a tiny difference into a large one
---@field foreign tg.runs.Value? the first of them that is somebody's own kernel
---@field is_unjudged boolean
---@field mixes_rows boolean of a batch that the other run has only a part of
---@field extra tg.runs.Value? the first of them that the other run does not compute
---@field changed tg.runs.Value? the first of them that the other run gives other numbers, or draws anew

---@class tg.runs.Value
---@field inflow tg.runs.Flow?
---@field outflow tg.runs.Flow?
---@field is_covered boolean? a later value, which depends on it, was compared

---@param words string
---@return table<string, boolean>
local function set_of(words)
    local set = {}
    for word in words:gmatch "%S+" do
        set[word] = true
    end
    return set
end

-- Ops with steps, and ops that can magnify a difference in their operands without having any.
local STEPPED = set_of [[sign sgn round floor ceil trunc frac remainder fmod floor_divide heaviside threshold
    threshold_backward hardtanh_backward leaky_relu_backward hardshrink hardswish_backward hardsigmoid_backward
    sort topk linalg_svd linalg_eigh linalg_qr]]
local STEEP = set_of [[div addcdiv reciprocal rsqrt sqrt log log2 log10 log1p pow tan sin cos sub rsub mse_loss
    mse_loss_backward linalg_inv_ex linalg_solve_ex]]
local COPIES = set_of "clone to_copy copy pin_memory"
local NOTHING = { distance = 0, rounding = 0 }

---@param place tg.runs.Place
---@return integer
local function roughness_of(place)
    if not place.roughness then
        local name = match.plain_name(place):gsub("%[%d+%]$", "")
        local is_steep = STEEP[name] and (name ~= "div" or #place.operands > 1)
        local is_stepped = STEPPED[name] or match.epsilon(place.dtype) == 0
        place.roughness = is_stepped and flow.STEPPED or is_steep and flow.STEEP or flow.SMOOTH
    end
    return place.roughness
end

---What rounding can do to its result: as it was measured there, and at least what a plain sum would lose.
---@param value tg.runs.Value
---@return number
function flow.rounding_of(value)
    local place = value.place
    if not place.rounding then
        local epsilon, terms = match.epsilon(place.dtype), 1
        for _, shape in ipairs(place.operands) do
            terms = math.max(terms, match.count(shape) / math.max(match.count(place.shape), 1), table.unpack(shape))
        end
        place.rounding = epsilon + math.min(epsilon, match.epsilon "f32") * math.sqrt(terms) / 4
    end
    place.rounding = math.max(place.rounding, math.min(value.rounding, 1))
    return place.rounding
end

---@param value tg.runs.Value
---@return boolean
local function is_changed(value)
    local other = value.partner
    local is_alike = other and other.place.is_compiled == value.place.is_compiled and not value.is_batched
    is_alike = is_alike and not value.is_guessed
    return is_alike and math.abs(value.scalars - other.scalars) > 1e-12 * math.abs(value.scalars)
        or value.place.kind == "random" and value.differs ~= false
end

---@param value tg.runs.Value
---@param before tg.runs.Flow for a value whose operands are not known
---@return tg.runs.Flow with its own op's share
local function inflow_of(value, before)
    local own = { distance = 0, rounding = 0, roughness = roughness_of(value.place) }
    own.is_unjudged = not value.is_judged
    for i = value.place.kind == "unseen" and 0 or 1, #value.inputs do
        local input = value.inputs[i]
        local from = input and input.outflow or before
        own.differs, own.distance = own.differs or from.differs, math.max(own.distance, from.distance)
        own.rounding = math.max(own.rounding, from.rounding)
        own.roughness = math.max(own.roughness, from.roughness or flow.SMOOTH)
        own.is_unjudged, own.foreign = own.is_unjudged or from.is_unjudged, own.foreign or from.foreign
        own.extra, own.changed = own.extra or from.extra, own.changed or from.changed
        own.mixes_rows = own.mixes_rows or from.mixes_rows or (input and input.is_batched and not value.is_batched)
    end
    own.rounding = own.rounding + flow.rounding_of(value)
    local is_extra = (not value.partner or value.is_guessed) and not COPIES[match.plain_name(value.place)]
    own.extra = own.extra or is_extra and value or nil
    own.foreign = own.foreign or value.place.kind == "foreign" and value or nil
    own.changed = own.changed or is_changed(value) and value or nil
    return own
end

---@param value tg.runs.Value
---@return boolean
function flow.is_compared(value)
    return value.distance ~= nil and (value.is_batched or not value.inflow.mixes_rows)
end

---@param value tg.runs.Value
---@return tg.runs.Flow
local function outflow_of(value)
    local inflow = value.inflow
    if not flow.is_compared(value) or value.is_reordered then
        return inflow
    elseif not value.differs then
        return value.is_partial and inflow or NOTHING
    end
    local distance = match.epsilon(value.place.dtype) == 0 and 1 or value.distance
    return { differs = true, distance = math.max(distance, value.is_partial and inflow.distance or 0), rounding = 0 }
end

---@param values tg.runs.Value[] of one run, paired
function flow.trace(values)
    local recent, step, farthest = { distance = 0, rounding = 0, is_unjudged = true }, nil, 0
    for _, value in ipairs(values) do
        if value.step ~= step then
            step, recent.distance, farthest = value.step, farthest, 0
        end
        value.inflow = inflow_of(value, recent)
        value.outflow = outflow_of(value)
        farthest = math.max(farthest, value.outflow.distance)
        recent.differs, recent.distance = recent.differs or value.outflow.differs, math.max(recent.distance, farthest)
        recent.mixes_rows = recent.mixes_rows or (value.place.phase == "backward" and value.is_batched)
    end
    for i = #values, 1, -1 do
        local value = values[i]
        value.is_covered = value.is_covered or (flow.is_compared(value) and not value.is_reordered)
        for _, input in ipairs(value.is_covered and value.inputs or {}) do
            input.is_covered = true
        end
    end
end

return flow
