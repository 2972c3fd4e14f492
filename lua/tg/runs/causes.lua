-- Finds where two paired runs part, and what that means.
local flow = require "tg.runs.flow"
local match = require "tg.runs.match"

local causes = {}

---@alias tg.runs.Cause "rounding"|"wrong"|"unexplained"|"inputs"|"random"|"arguments"|"operands"|"program"
---|"batch"|"jump"

---@class tg.runs.Event
---@field verdict "noise"|"unsure"|"bug"
---@field cause tg.runs.Cause
---@field value tg.runs.Value that is named
---@field side "on"|"against"? if the cause lies in one run
---@field instead tg.runs.Value? what the other run computes in its place
---@field seen tg.runs.Value? the compared value that shows it
---@field allowed number? the distance that would have needed no cause

-- In units of what rounding and the earlier differences explain.
local WITHIN, GROSS, FIRST_JUMP = 8, 100, 1000
local LEAST_HISTORY = 3

---@param a tg.runs.Value
---@param b tg.runs.Value
---@return boolean
local function has_other_operands(a, b)
    if a.place.is_compiled or b.place.is_compiled then
        return false
    end
    for i, input in ipairs(a.inputs) do
        if input.partner and b.inputs[i] and b.inputs[i].partner and input.partner ~= b.inputs[i] then
            return true
        end
    end
    return a.layout ~= b.layout and not a.is_batched
end

---Autograd and a compiler arrange one derivative in different ways, and the judge has seen the compiler's.
---@param value tg.runs.Value
---@param is_mixed boolean only one run has compiled code
---@return tg.runs.Value?
local function extra_of(value, is_mixed)
    local extra = value.inflow.extra
    return extra and not (is_mixed and extra.place.phase == "backward") and extra or nil
end

---What the two programs do differently on the way to a pair.
---@param a tg.runs.Value
---@param is_mixed boolean
---@return tg.runs.Event? without a verdict
local function difference_in_program(a, is_mixed)
    local b = a.partner
    local changed, own, other = a.inflow.changed or b.inflow.changed, extra_of(a, is_mixed), extra_of(b, is_mixed)
    local extra = own or other
    if a.place.kind == "input" or (extra and extra.place.kind == "input") then
        return { cause = "inputs", value = a.place.kind == "input" and a or extra }
    elseif changed then
        return { cause = changed.place.kind == "random" and "random" or "arguments", value = changed }
    elseif extra then
        return { cause = "program", value = extra, side = own and "on" or "against", instead = own and other }
    end
    return has_other_operands(a, b) and { cause = "operands", value = a } or nil
end

---@param a tg.runs.Value
---@param known tg.runs.Event?
---@return tg.runs.Event
local function within_rounding(a, known)
    local is_elsewhere = known and (known.instead or known.cause == "inputs")
    return is_elsewhere and known or { cause = "rounding", value = a }
end

---For a pair that differs, although all that it was computed from has the same bits.
---@param a tg.runs.Value
---@param factor number
---@param known tg.runs.Event?
---@return tg.runs.Event
local function at_origin(a, factor, known)
    local own, other = a.inflow, a.partner.inflow
    local is_judged = not known and not own.is_unjudged and not other.is_unjudged
    local has_compiler = a.is_judged and a.place.is_compiled or a.partner.is_judged and a.partner.place.is_compiled
    local is_rough = math.max(own.roughness, other.roughness) > flow.SMOOTH
    if factor <= WITHIN or (is_judged and factor <= GROSS) or (not known and has_compiler and is_rough) then
        local event = within_rounding(a, known)
        event.verdict = "noise"
        return event
    end
    local event = known or { cause = "unexplained", value = own.foreign or a }
    local is_choice = not known and match.epsilon(a.place.dtype) == 0 and a.place.kind == "op" -- as among ties
    local is_plain = known and not known.instead and known.cause ~= "operands"
    event.verdict = (is_plain or factor > GROSS) and not is_choice and "bug" or "unsure"
    return event
end

---Once two runs have parted, most of their values differ. What counts is a sudden growth, beyond that which the
---same place has shown before.
---@param a tg.runs.Value
---@param factor number
---@param known tg.runs.Event?
---@param past {count: integer, most: number}
---@return tg.runs.Event?
local function after_parting(a, factor, known, past)
    local own, other = a.inflow, a.partner.inflow
    local is_others = known ~= nil or own.foreign ~= nil or a.place.kind == "unseen"
    local roughness, has_past = math.max(own.roughness, other.roughness), past.count >= LEAST_HISTORY
    local limit = has_past and (roughness == flow.SMOOTH and GROSS or FIRST_JUMP) * math.max(past.most, 1)
        or is_others and roughness == flow.SMOOTH and FIRST_JUMP
    local is_in_doubt = is_others or own.is_unjudged or other.is_unjudged
    if roughness == flow.STEPPED or not is_in_doubt or not limit or factor <= limit then
        return nil
    end
    local event = known or { cause = "jump", value = own.foreign or a }
    local is_plain = known and not known.instead and known.cause ~= "operands"
    local is_sure = is_plain or has_past and roughness == flow.SMOOTH
    event.verdict = is_sure and a.place.kind ~= "unseen" and "bug" or "unsure"
    return event
end

---An op can be right in both runs, and still let a row see the others.
---@param a tg.runs.Value
---@param factor number
---@param known tg.runs.Event?
---@return boolean
local function depends_on_batch(a, factor, known)
    local own = a.inflow
    if own.mixes_rows then
        return factor > GROSS
    end
    local is_plain = a.place.kind == "op" and own.roughness == flow.SMOOTH and (not known or known.cause == "operands")
    return is_plain and factor > FIRST_JUMP
end

---@param a tg.runs.Value that differs from its partner
---@param is_mixed boolean
---@param pasts table<string, table> by place
---@return tg.runs.Event?
local function event_at(a, is_mixed, pasts)
    local own, other, known = a.inflow, a.partner.inflow, difference_in_program(a, is_mixed)
    if a.is_reordered and (known or own.differs) then
        return nil
    end
    local allowed = math.max(own.distance, other.distance) + math.max(own.rounding, other.rounding)
    local factor, key = a.distance / math.max(allowed, 1e-300), a.key .. a.place.layer
    local past = pasts[key] or { count = 0, most = 0 }
    local event
    if a.is_batched and depends_on_batch(a, factor, known) then
        event = { verdict = "bug", cause = "batch", value = own.mixes_rows and own.extra or a }
    elseif own.differs or other.differs then
        event = after_parting(a, factor, known, past)
    else
        event = at_origin(a, factor, known)
    end
    pasts[key] = { count = past.count + 1, most = math.max(past.most, factor) }
    if event then
        event.verdict = a.is_guessed and event.verdict == "bug" and "unsure" or event.verdict
        event.seen, event.allowed = a, allowed
    end
    return event
end

---@param values tg.runs.Value[]
---@param test fun(value: tg.runs.Value): any
---@return tg.runs.Value?
local function first_with(values, test)
    for _, value in ipairs(values) do
        if test(value) then
            return value
        end
    end
end

---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
---@return tg.runs.Event? for the first value that was judged wrong in its own run
local function first_wrong(own, others)
    local function is_wrong(value)
        return value.wrong
    end
    local a, b = first_with(own, is_wrong), first_with(others, is_wrong)
    local value = a and (not b or a.step.turn <= b.step.turn) and a or b
    local side = value and value.partner and value.partner.wrong and "both" or value == a and "on" or "against"
    return value and { verdict = "bug", cause = "wrong", value = value, side = side, seen = value } or nil
end

---A compiled backward pass is logged when it has ended, after the ops that read its gradients.
---@param first tg.runs.Event?
---@param later tg.runs.Event
---@return tg.runs.Event
local function earlier(first, later)
    local is_vague = first and first.value.place.kind == "unseen" and later.value.place.kind ~= "unseen"
    return (not first or (is_vague and later.seen.step == first.seen.step)) and later or first
end

---Two adds of one backward pass may have changed places.
---@param own tg.runs.Value[]
local function unpair_rearranged(own)
    for _, a in ipairs(own) do
        local b = a.partner
        local is_mixed = b and a.place.is_compiled ~= b.place.is_compiled
        if is_mixed and a.place.phase == "backward" and (a.distance or 0) > 0.1 then
            a.distance, b.distance = nil, nil
        end
    end
end

---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
---@return tg.runs.Event? first where the bits part
---@return tg.runs.Event? finding the first that is more than noise
function causes.find(own, others)
    local function is_compiled(value)
        return value.place.is_compiled
    end
    local is_mixed = not first_with(own, is_compiled) ~= not first_with(others, is_compiled)
    match.pair(own, others)
    unpair_rearranged(own)
    flow.trace(own)
    flow.trace(others)
    local pasts, found = {}, {}
    for _, a in ipairs(own) do
        local event = a.differs and flow.is_compared(a) and flow.is_compared(a.partner) and event_at(a, is_mixed, pasts)
        if event then
            found.first, found[event.verdict] = earlier(found.first, event), earlier(found[event.verdict], event)
        end
    end
    local wrong, finding = first_wrong(own, others), found.bug or found.unsure
    local is_wrong_first = wrong and (not found.bug or wrong.value.step.turn <= found.bug.seen.step.turn)
    return found.first, is_wrong_first and wrong or finding
end

return causes
