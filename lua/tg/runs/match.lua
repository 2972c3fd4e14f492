-- Pairs the values of two runs by their places in the program, and measures how far apart each pair is.
local match = {}

---@class tg.runs.Value
---@field partner tg.runs.Value?
---@field key string? of its place; its partner has the same
---@field distance number? relative; nil unless both were stored
---@field differs boolean?
---@field is_reordered boolean? it has its partner's numbers in another order
---@field is_batched boolean? its partner has another number of rows
---@field has_batch_inside boolean? a counterpart differs in size, but not in its first dim

local HASH, SPECIALS, SQUARES, SUM, FIRST_PROJECTION, LAST_PROJECTION = 1, 2, 3, 4, 5, 8
local FEW = 64 -- elements, which may all be near zero by chance
local EPSILONS = { f64 = 2 ^ -53, c128 = 2 ^ -53, f32 = 2 ^ -24, c64 = 2 ^ -24, f16 = 2 ^ -11, bf16 = 2 ^ -8 }

---@param dtype string
---@return number the relative error of one rounding; 0 for integers
function match.epsilon(dtype)
    return EPSILONS[dtype] or dtype:find "^[fc]" and 2 ^ -3 or 0
end

---@param shape integer[]
---@return number
function match.count(shape)
    local count = 1.0
    for _, size in ipairs(shape) do
        count = count * size
    end
    return count
end

---@param place tg.runs.Place
---@param first integer? the first dim that counts; without one, none does
---@return string
local function key_of(place, first)
    local name = "key" .. (first or "")
    if not place[name] then
        local parts = { place.text, place.phase, place.op }
        for _, shape in ipairs(first and { place.shape, table.unpack(place.operands) } or {}) do
            parts[#parts + 1] = table.concat(shape, ",", first)
        end
        place[name] = table.concat(parts, "\n")
    end
    return place[name]
end

---@param values tg.runs.Value[]
---@param first integer?
---@param by_step boolean
---@return table<string, tg.runs.Value[]> those with no partner
local function groups_of(values, first, by_step)
    local groups = {}
    for _, value in ipairs(values) do
        if not value.partner then
            local key = by_step and value.step.turn .. key_of(value.place, first) or key_of(value.place, first)
            groups[key] = groups[key] or {}
            table.insert(groups[key], value)
        end
    end
    return groups
end

---@param a tg.runs.Value
---@param b tg.runs.Value
---@return number[]?, number[]? their summaries of the most rows that both have
local function common_summaries(a, b)
    local rows_a, rows_b, best = a.place.shape[1] or 1, b.place.shape[1] or 1, {}
    for k, own in pairs(a.summaries) do
        local other = b.summaries[rows_a == rows_b and k or k * rows_b / math.max(rows_a, 1)]
        best = other and k < (best.k or math.huge) and { own, other, k = k } or best
    end
    return best[1], best[2]
end

---@param a tg.runs.Value
---@param b tg.runs.Value
---@param sizes table<string, number> the largest norm so far at each place
local function measure(a, b, sizes)
    local own, other = common_summaries(a, b)
    if not own or not other then
        return
    end
    local size, squares = math.sqrt(math.max(own[SQUARES], other[SQUARES])), 0
    if match.count(a.place.shape) < FEW then
        size = math.max(size, sizes[a.key] or 0)
        sizes[a.key] = size
    end
    for i = FIRST_PROJECTION, LAST_PROJECTION do
        squares = squares + (own[i] - other[i]) ^ 2 / (LAST_PROJECTION - FIRST_PROJECTION + 1)
    end
    local norms = math.abs(math.sqrt(own[SQUARES]) - math.sqrt(other[SQUARES]))
    local unordered = math.max(norms, math.abs(own[SUM] - other[SUM]))
    local differs, distance = own[HASH] ~= other[HASH], math.max(math.sqrt(squares), norms) / math.max(size, 1e-300)
    distance = not differs and 0 or own[SPECIALS] == other[SPECIALS] and distance <= 4 and distance or 4
    local near = 100 * math.max(match.epsilon(a.place.dtype), match.epsilon(b.place.dtype), 1e-14)
    local is_reordered = distance > 100 * near and unordered <= near * size and own[SPECIALS] == other[SPECIALS]
    for _, value in ipairs { a, b } do
        value.differs, value.distance, value.is_reordered = differs, distance, is_reordered
    end
end

---@param values tg.runs.Value[]
---@return boolean
local function has_named_steps(values)
    return #values > 0 and values[#values].step.is_named or false
end

---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
---@param first integer?
---@param join fun(a: tg.runs.Value, b: tg.runs.Value)
local function each_counterpart(own, others, first, join)
    local by_step = has_named_steps(own) and has_named_steps(others)
    local theirs = groups_of(others, first, by_step)
    for key, group in pairs(groups_of(own, first, by_step)) do
        local other = theirs[key] or {}
        for i = 1, (first == 1 or #group == #other) and math.min(#group, #other) or 0 do
            join(group[i], other[i])
        end
    end
end

---The kth value at a place goes with the kth in the other run. What is left may differ in its batch size.
---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
function match.pair(own, others)
    local function join(a, b)
        a.partner, b.partner, a.key, b.key = b, a, key_of(a.place, 2), key_of(a.place, 2)
        a.is_batched = a.place.shape[1] ~= b.place.shape[1]
        b.is_batched = a.is_batched
    end
    each_counterpart(own, others, 1, join)
    each_counterpart(own, others, 2, function(a, b)
        if a.place.shape[1] ~= b.place.shape[1] then
            join(a, b)
        end
    end)
    each_counterpart(own, others, nil, function(a, b)
        a.has_batch_inside = match.count(a.place.shape) ~= match.count(b.place.shape)
    end)
    local sizes = {}
    for _, value in ipairs(own) do
        if value.partner then
            measure(value, value.partner, sizes)
        end
    end
end

return match
