-- Pairs the values of two runs by their places in the program, and measures how far apart each pair is.
local match = {}

---@class tg.runs.Value
---@field partner tg.runs.Value?
---@field key string? of its place; its partner has the same
---@field distance number? relative; nil unless both were stored
---@field differs boolean?
---@field is_reordered boolean? it has its partner's numbers in another order
---@field is_batched boolean? its partner has another number of rows
---@field is_guessed boolean? it and its partner are only alike in that nothing reads them
---@field has_batch_inside boolean? a counterpart differs in size, but not in its first dim

local HASH, SPECIALS, SQUARES, SUM, FIRST_PROJECTION, LAST_PROJECTION = 1, 2, 3, 4, 5, 8
local MOST_SKIPPED, DEEPEST = 64, 4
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
---@return string the op's name, whether or not it works in place or on lists
function match.plain_name(place)
    return (place.op:gsub("^_foreach", ""):gsub("^_", ""):gsub("_$", ""))
end

---@param place tg.runs.Place
---@param first integer? the first dim that counts; without one, none does
---@return string
local function key_of(place, first)
    local name = "key" .. (first or "")
    if not place[name] then
        local parts = { place.text, place.phase, match.plain_name(place) }
        for _, shape in ipairs(first and { place.shape, table.unpack(place.operands) } or {}) do
            parts[#parts + 1] = table.concat(shape, ",", first)
        end
        place[name] = table.concat(parts, "\n")
    end
    return place[name]
end

---@param values tg.runs.Value[]
---@param key_for fun(value: tg.runs.Value): string?
---@return table<string, tg.runs.Value[]> those with no partner
local function groups_of(values, key_for)
    local groups = {}
    for _, value in ipairs(values) do
        local key = not value.partner and key_for(value)
        if key then
            groups[key] = groups[key] or { next = 1 }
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
    local has_same_numbers = unordered <= near * size and own[SPECIALS] == other[SPECIALS]
    local is_reordered = has_same_numbers and distance > math.max(2 * near, 0.05)
    for _, value in ipairs { a, b } do
        value.differs, value.distance, value.is_reordered = differs, distance, is_reordered
    end
end

---@param values tg.runs.Value[]
---@return string? how its steps are told apart; nil if that is only a guess
local function counting_of(values)
    if #values > 0 and values[#values].step.is_named then
        return "by name"
    end
    for _, value in ipairs(values) do
        if value.place.phase == "backward" then
            return "by backward passes"
        end
    end
end

---@param a tg.runs.Value
---@param b tg.runs.Value
local function join(a, b)
    a.partner, b.partner, a.key, b.key = b, a, key_of(a.place, 2), key_of(a.place, 2)
    a.is_batched = a.place.shape[1] ~= b.place.shape[1]
    b.is_batched = a.is_batched
end

---@param value tg.runs.Value
---@param depth integer
---@param found table<tg.runs.Value, boolean>
---@return table<tg.runs.Value, boolean> found with the nearest values before it that have a partner
local function sources_of(value, depth, found)
    for _, input in ipairs(value.inputs) do
        if input.partner then
            found[input] = true
        elseif depth > 1 then
            sources_of(input, depth - 1, found)
        end
    end
    return found
end

---@param a tg.runs.Value
---@param b tg.runs.Value
---@return boolean the two are known to come from different values
local function is_at_odds(a, b)
    local own, others = sources_of(a, DEEPEST, {}), sources_of(b, DEEPEST, {})
    for source in pairs(own) do
        if others[source.partner] then
            return false
        end
    end
    return next(own) ~= nil and next(others) ~= nil
end

---@param queue table? of values, with the place of the first that may be free
---@param a tg.runs.Value
---@param most integer how many are looked at
---@return tg.runs.Value?
local function first_free(queue, a, most)
    while queue and queue[queue.next] and queue[queue.next].partner do
        queue.next = queue.next + 1
    end
    for i = queue and queue.next or 1, queue and math.min(#queue, queue.next + most - 1) or 0 do
        if not queue[i].partner and (most == 1 or not is_at_odds(a, queue[i])) then
            return queue[i]
        end
    end
end

---One run may go through its parameters op by op, and the other tensor by tensor. So a value goes with the one at
---its place that has the same operands, and only without such a one with the next that is free.
---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
---@param key_for fun(value: tg.runs.Value): string
local function pair_by_place(own, others, key_for)
    local function with_operands(value, is_own)
        local parts = { key_for(value) }
        for i, input in ipairs(value.inputs) do
            parts[i + 1] = ("%p"):format(is_own and input.partner or input)
        end
        return table.concat(parts, " ")
    end
    local queues, alike = groups_of(others, key_for), groups_of(others, with_operands)
    for _, a in ipairs(own) do
        local b = first_free(alike[with_operands(a, true)], a, 1) or first_free(queues[key_for(a)], a, MOST_SKIPPED)
        if b then
            join(a, b)
        end
    end
end

---Of the values that are left, those in groups that are equally large in both runs.
---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
---@param key_for fun(value: tg.runs.Value): string?
---@param visit fun(a: tg.runs.Value, b: tg.runs.Value)
local function each_counterpart(own, others, key_for, visit)
    local theirs = groups_of(others, key_for)
    for key, group in pairs(groups_of(own, key_for)) do
        for i = 1, #group == #(theirs[key] or {}) and #group or 0 do
            visit(group[i], theirs[key][i])
        end
    end
end

---Two programs may end in different lines that compute the same.
---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
local function pair_results(own, others)
    local is_read = {}
    for _, values in ipairs { own, others } do
        for _, value in ipairs(values) do
            for _, input in ipairs(value.inputs) do
                is_read[input] = true
            end
        end
    end
    local function key_for(value)
        local place = value.place
        local is_result = not is_read[value] and value.summaries[1] and #value.inputs > 0
        return is_result and table.concat({ value.step.turn, place.phase, place.dtype, table.unpack(place.shape) }, " ")
    end
    each_counterpart(own, others, key_for, function(a, b)
        join(a, b)
        a.is_guessed, b.is_guessed = true, true
    end)
end

---@param own tg.runs.Value[]
---@param others tg.runs.Value[]
function match.pair(own, others)
    local by_step, sizes = counting_of(own) and counting_of(own) == counting_of(others), {}
    local function from_dim(first)
        return function(value)
            return by_step and value.step.turn .. key_of(value.place, first) or key_of(value.place, first)
        end
    end
    pair_by_place(own, others, from_dim(1))
    each_counterpart(own, others, from_dim(1), join)
    each_counterpart(own, others, from_dim(2), function(a, b)
        if a.place.shape[1] ~= b.place.shape[1] then
            join(a, b)
        end
    end)
    each_counterpart(own, others, from_dim(nil), function(a, b)
        a.has_batch_inside = match.count(a.place.shape) ~= match.count(b.place.shape)
    end)
    pair_results(own, others)
    for _, value in ipairs(own) do
        if value.partner then
            measure(value, value.partner, sizes)
        end
    end
end

return match
