-- What a seed stands for, and a first look at many seeds that leaves only the failing ones.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local privacy = require "tg.report.privacy"
local programs = require "tg.fuzz.programs"

local sifting = {}

local MOST_ATTEMPTS = 50

---@param target string
---@return string? eager the target that runs its graphs op by op, if it is torch.compile
local function eager_of(target)
    return target:find "^inductor" and (target:gsub("^inductor", "eager")) or nil
end

---@param target string
---@return integer how many seeds in a row can share a compile there
function sifting.neighbours(target)
    return eager_of(target) and programs.NEIGHBOURS or 1
end

---@param graph tg.Graph
---@return boolean
local function trains_on_nan(graph)
    for _, op in ipairs(table.concat(graph:options(), " "):find "history.backward" and graph:ops() or {}) do
        local is_float = op.name and core.dtype_kinds[op.dtype] == "float" and not op.is_scalar
        if is_float and core.value(graph, ("any(isnan(%s))"):format(op.name)).values[1] then
            return true
        end
    end
    return false
end

---A program says nothing of a compiler if eager refuses it, or computes it otherwise than the reference. Nor does
---the gradient of a NaN.
---@param graph tg.Graph
---@param eager string
---@return boolean
local function is_sound(graph, eager)
    local result = core.if_available(core.diff, graph, { on = eager, quick = true })
    return result ~= nil and (result.verdict == "exact" or result.verdict == "noise") and not trains_on_nan(graph)
end

---@param seed integer
---@param target string?
---@return tg.Graph
function sifting.generate(seed, target)
    local eager = eager_of(target or "")
    for attempt = 1, eager and MOST_ATTEMPTS or 0 do
        local graph = programs.draw(seed, attempt)
        if graph and is_sound(graph, eager) then
            return graph
        end
    end
    return core.generate(seed)
end

---@param graphs tg.Graph[] that can share a compile
---@return tg.Graph
function sifting.merged(graphs)
    return (core.side_by_side(table.move(graphs, 1, #graphs - 1, 1, {}), graphs[#graphs]))
end

---A graph that the target cannot take is `unsure`.
---@param graph tg.Graph
---@param flags tg.FuzzFlags
---@return table result of tg.diff
function sifting.judge(graph, flags)
    local result, why = core.if_available(core.diff, graph, failure.sides_of(flags, { quick = true }))
    return result or { verdict = "unsure", unchecked = { { why = why } }, rules = {} }
end

---@param graph tg.Graph
---@return string
function sifting.op_names(graph)
    local names = {}
    for i, op in ipairs(graph:ops()) do
        names[i] = op.op
    end
    return table.concat(names, " ")
end

---@param seed integer
---@param graph tg.Graph
---@param result table of tg.diff
---@return tg.FuzzRecord
function sifting.record_of(seed, graph, result)
    local record = { seed = seed, verdict = result.verdict, ops = sifting.op_names(graph) }
    record.rules = table.concat(result.rules, ",")
    record.group = result.verdict == "unsure" and privacy.fields(result.unchecked[1], graph).why or nil
    return record
end

---@class tg.Judged
---@field record tg.FuzzRecord? unless it fails, and that is not confirmed yet
---@field seeds integer[]? of a failure: the seeds whose graphs fail in one compile. Nearly always that is its own alone
---@field result table? of tg.diff, for a confirmed failure

---@param seeds integer[]
---@param result table of their shared compile
---@return integer[] suspects
---@return integer[] others
local function divide(seeds, result)
    local doubt = result.unchecked[1] and result.unchecked[1].why
    local text = ("%s %s %s %s"):format(result.worst and result.worst.mismatch, result.node, doubt, result.detail)
    local named, suspects, others = tonumber(text:match "part(%d+)_"), {}, {}
    for place, seed in ipairs(seeds) do
        table.insert((named and place == named or not named and place <= #seeds // 2) and suspects or others, seed)
    end
    return suspects, others
end

---@param seeds integer[]
---@param graphs table<integer, tg.Graph> by seed
---@param flags tg.FuzzFlags
---@param sifted table<integer, tg.Judged> is added to
---@return boolean has_failure
local function sift_together(seeds, graphs, flags, sifted)
    local parts = {}
    for place, seed in ipairs(seeds) do
        parts[place] = graphs[seed]
    end
    local result = sifting.judge(eager_of(flags.on) and core.in_one_build(sifting.merged(parts)) or parts[1], flags)
    local fails = failure.is_one(result, flags)
    if #seeds > 1 and (fails or result.verdict == "unsure") then
        local suspects, others = divide(seeds, result)
        local first, second =
            sift_together(suspects, graphs, flags, sifted), sift_together(others, graphs, flags, sifted)
        if first or second or not fails then
            return first or second
        end
        sifted[seeds[1]] = { seeds = seeds }
        return true
    end
    for _, seed in ipairs(seeds) do
        sifted[seed] = fails and { seeds = seeds } or { record = sifting.record_of(seed, graphs[seed], result) }
    end
    return fails
end

---@param seeds integer[] neighbours
---@param flags tg.FuzzFlags
---@return table<integer, tg.Judged> by seed
function sifting.sift(seeds, flags)
    local graphs, sharing, sifted = {}, {}, {}
    for _, seed in ipairs(seeds) do
        graphs[seed] = sifting.generate(seed, flags.on)
        if #seeds > 1 and select(2, core.side_by_side({ graphs[seed] }, graphs[sharing[1] or seed])) == 1 then
            sharing[#sharing + 1] = seed
        else
            sift_together({ seed }, graphs, flags, sifted)
        end
    end
    if #sharing > 0 then
        sift_together(sharing, graphs, flags, sifted)
    end
    return sifted
end

return sifting
