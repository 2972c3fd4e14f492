-- The strategies that keep the ops, and shrink sizes, ranks, dtypes, data and options.
local shrinking = {}

local plain_dtypes = {}
for name, kind in pairs(require("tg.core").dtype_kinds) do
    local plain = ({ int = "i64", float = "f32", complex = "c64" })[kind]
    plain_dtypes[name] = plain ~= name and plain or nil
end
shrinking.plain_dtypes = plain_dtypes

---Dims of inputs that have one length, and are cropped together.
---@class tg.Extent
---@field length integer
---@field dims {name: string, dim: integer}[] a dim counts from 1

---@param graph tg.Graph
---@return tg.Node[]
function shrinking.tensors_of(graph)
    local tensors = {}
    for _, input in ipairs(graph:inputs()) do
        tensors[#tensors + 1] = not input.is_scalar and input or nil
    end
    return tensors
end
local tensors_of = shrinking.tensors_of

---@param input tg.Node
---@return boolean
function shrinking.is_dense(input)
    local count, is_dense = 1, input.offset == 0
    for dim = #input.shape, 1, -1 do
        is_dense = is_dense and (input.shape[dim] <= 1 or input.strides[dim] == count)
        count = count * input.shape[dim]
    end
    return is_dense
end

---Equal lengths may be one size, or equal by chance. So the groups are, from the boldest: all dims
---of a length, those that broadcasting lines up, pairs of neighbours as in a product, and each alone.
---@param graph tg.Graph
---@return tg.Extent[]
function shrinking.extents_of(graph)
    local extents, by_key, tensors = {}, {}, tensors_of(graph)
    local function group_by(key_of)
        for place, input in ipairs(tensors) do
            for dim, length in ipairs(input.shape) do
                if length > 1 then
                    local key = length .. " " .. key_of(place, #input.shape - dim)
                    if not by_key[key] then
                        by_key[key] = { length = length, dims = {} }
                        extents[#extents + 1] = by_key[key]
                    end
                    table.insert(by_key[key].dims, { name = input.name, dim = dim })
                end
            end
        end
    end
    group_by(function()
        return "all"
    end)
    group_by(function(_, from_end)
        return "lined up " .. from_end
    end)
    group_by(function(place, from_end)
        return "product " .. place - from_end
    end)
    group_by(function(place, from_end)
        return "alone " .. place .. " " .. from_end
    end)
    return extents
end

---@param inputs table<string, tg.InputChange>
---@param member {name: string, dim: integer}
---@param start integer
---@param length integer
local function add_window(inputs, member, start, length)
    local change = inputs[member.name] or { start = {}, shape = {} }
    change.start[member.dim], change.shape[member.dim] = start, length
    inputs[member.name] = change
end

---The edit that keeps `length` elements from `start` on. If the graph is not valid so, shapes in the
---ops' arguments follow; and after that, the dims that may hold this one as a factor.
---@param graph tg.Graph
---@param extent tg.Extent
---@param start integer
---@param length integer
---@return tg.Edit
function shrinking.crop(graph, extent, start, length)
    local inputs, with_multiples, resize = {}, {}, { extent.length, length }
    for _, member in ipairs(extent.dims) do
        add_window(inputs, member, start, length)
        add_window(with_multiples, member, start, length)
    end
    for _, input in ipairs(tensors_of(graph)) do
        for dim, whole in ipairs(input.shape) do
            local times = whole // extent.length
            if times > 1 and whole % extent.length == 0 then
                add_window(with_multiples, { name = input.name, dim = dim }, start * times, length * times)
            end
        end
    end
    local resized = { inputs = inputs, resize = resize, otherwise = { inputs = with_multiples, resize = resize } }
    return { inputs = inputs, otherwise = resized }
end

---@param search tg.Search
---@return integer[] shape of the wrong value, empty if that is not known
---@return integer[]? index of its worst element
local function worst_element(search)
    local worst = type(search.finding) == "table" and search.finding.worst or {}
    local value = type(worst) == "table" and worst.index and search.graph:node(worst.value)
    return value and value.shape or {}, value and worst.index or nil
end

---One trial is enough for a bug in an elementwise op.
---@param search tg.Search
function shrinking.slice_to_worst(search)
    local shape, index = worst_element(search)
    local inputs = {}
    for _, input in ipairs(tensors_of(search.graph)) do
        for dim, length in ipairs(input.shape) do
            local own = dim + #shape - #input.shape
            if length > 1 and shape[own] == length then
                add_window(inputs, { name = input.name, dim = dim }, index[own], 1)
                inputs[input.name].squeeze = #input.shape
            end
        end
    end
    search:try { inputs = inputs }
end

---@param search tg.Search
---@param extent tg.Extent
---@return integer[] starts where the worst element lies along dims of this length, and else 0
local function likely_places(search, extent)
    local shape, index = worst_element(search)
    local places = {}
    for dim, length in ipairs(shape) do
        places[#places + 1] = length == extent.length and index[dim] or nil
    end
    return #places > 0 and places or { 0 }
end

---@param search tg.Search
---@param extent tg.Extent
---@return boolean has_shrunk
local function shrink_extent(search, extent)
    local whole = extent.length
    local function keeps_failing(start, length)
        return search:try(shrinking.crop(search.graph, extent, start, length))
    end
    for _, place in ipairs(likely_places(search, extent)) do
        if keeps_failing(place, 1) then
            return true
        end
    end
    local removed = whole // 2
    while removed > 0 do
        if keeps_failing(0, whole - removed) or keeps_failing(removed, whole - removed) then
            return true
        end
        removed = removed // 2
    end
    return false
end

---@param search tg.Search
function shrinking.shrink_sizes(search)
    local function shrinks_one()
        for _, extent in ipairs(shrinking.extents_of(search.graph)) do
            if shrink_extent(search, extent) then
                return true
            end
        end
    end
    repeat
        local has_shrunk = shrinks_one()
    until not has_shrunk
end

---The edit that changes every input for which `change_of` gives a change.
---@param graph tg.Graph
---@param change_of fun(input: tg.Node): tg.InputChange?
---@return tg.Edit
function shrinking.change_all(graph, change_of)
    local inputs = {}
    for _, input in ipairs(tensors_of(graph)) do
        inputs[input.name] = change_of(input)
    end
    return { inputs = inputs }
end

---Tries a change on all inputs at once, and else on each.
---@param search tg.Search
---@param change_of fun(input: tg.Node): tg.InputChange?
local function change_inputs(search, change_of)
    if search:try(shrinking.change_all(search.graph, change_of)) then
        return
    end
    for _, input in ipairs(tensors_of(search.graph)) do
        local present = search.graph:node(input.name)
        search:try { inputs = { [input.name] = present and change_of(present) } }
    end
end

---Drops all leading dims of size 1 in one trial, or else as many as it can.
---@param search tg.Search
function shrinking.lower_ranks(search)
    for _, takes_all in ipairs { true, false } do
        change_inputs(search, function(input)
            return input.shape[1] == 1 and { squeeze = takes_all and #input.shape or 1 } or nil
        end)
    end
end

---@param input tg.Node
---@return tg.InputChange?
function shrinking.to_plain_dtype(input)
    return plain_dtypes[input.dtype] and { dtype = plain_dtypes[input.dtype] } or nil
end

---@param search tg.Search
function shrinking.simplify_dtypes(search)
    change_inputs(search, shrinking.to_plain_dtype)
end

---@param search tg.Search
function shrinking.simplify_data(search)
    for _, change in ipairs { { fill = 1 }, { fill = 0 }, { fill = -1 }, { round = true } } do
        change_inputs(search, function()
            return change
        end)
    end
end

---@param search tg.Search
function shrinking.drop_options(search)
    for _, name in ipairs(search.graph:options()) do
        search:try { drop_option = name }
    end
    search:try { static = true }
end

return shrinking
