-- What a reduced failure needs: each of these was taken away in a trial, and the graph then passed.
local shrinking = require "tg.reduce.shrinking"

---@param extent tg.Extent
---@return string
local function dims_text(extent)
    local texts = {}
    for i, member in ipairs(extent.dims) do
        texts[i] = ("dim %d of %s"):format(member.dim - 1, member.name)
    end
    return table.concat(texts, ", ")
end

---@alias tg.Ask fun(edit: tg.Edit, need: string): boolean

---Only the narrowest group that can be cropped speaks for its dims.
---@param graph tg.Graph
---@param ask tg.Ask
local function ask_sizes(graph, ask)
    local extents, is_told = shrinking.extents_of(graph), {}
    for i = #extents, 1, -1 do
        local extent, is_new = extents[i], true
        for _, member in ipairs(extent.dims) do
            is_new = is_new and not is_told[member.name .. " " .. member.dim]
        end
        local need = ("size %d in %s (passes with %d)"):format(extent.length, dims_text(extent), extent.length - 1)
        if is_new and ask(shrinking.crop(graph, extent, 0, extent.length - 1), need) then
            for _, member in ipairs(extent.dims) do
                is_told[member.name .. " " .. member.dim] = true
            end
        end
    end
end

---@param graph tg.Graph
---@param ask tg.Ask
local function ask_inputs(graph, ask)
    local unusual, is_listed = {}, {}
    for _, input in ipairs(shrinking.tensors_of(graph)) do
        if not shrinking.is_dense(input) then
            local layout = ("strides [%s] and offset %d"):format(table.concat(input.strides, ", "), input.offset)
            local need = ("%s in %s (passes when contiguous)"):format(layout, input.name)
            ask({ cut = { input.name }, dense = true }, need)
        end
        if shrinking.plain_dtypes[input.dtype] and not is_listed[input.dtype] then
            unusual[#unusual + 1], is_listed[input.dtype] = input.dtype, true
        end
    end
    for _, dtype in ipairs(unusual) do
        local edit = shrinking.change_all(graph, function(input)
            return input.dtype == dtype and shrinking.to_plain_dtype(input) or nil
        end)
        ask(edit, ("%s (passes with %s)"):format(dtype, shrinking.plain_dtypes[dtype]))
    end
end

local HISTORY = {
    earlier_call = "an earlier call, whose inputs share no memory",
    backward = "a backward pass through autograd",
    overwrites_inputs = "a write to an input between the forward and the backward pass",
}

---@param name string
---@return string
local function option_text(name)
    local symbol = name:match "^history%.earlier_size%.(.+)"
    local history = symbol and "an earlier call with another " .. symbol or HISTORY[name:match "^history%.(.+)"]
    return history and ("%s (the option %s)"):format(history, name) or "the option " .. name
end

---@param search tg.Search
---@return string[] needs
---@return tg.Graph? passing the nearest graph that passes
return function(search)
    local graph, needs, passing = search.graph, {}, nil
    local function ask(edit, need)
        local candidate = search:candidate_for(edit)
        local passes = candidate and search:outcome_of(candidate.graph) == "passes"
        if passes then
            needs[#needs + 1], passing = need, passing or candidate.graph
        end
        return passes
    end
    ask_sizes(graph, ask)
    ask_inputs(graph, ask)
    ask({ static = true }, "symbolic sizes")
    for _, name in ipairs(graph:options()) do
        ask({ drop_option = name }, option_text(name))
    end
    return needs, passing
end
