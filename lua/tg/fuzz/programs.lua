-- Random programs for torch.compile: a few blocks of a model, then ops from the whole table, and options that
-- say how it is called. Neighbouring seeds get the same options, so that they can share a compile.
local blocks = require "tg.fuzz.blocks"
local core = require "tg.core"

local programs = { NEIGHBOURS = 12 }

local MOST_OPS, MOST_ELEMENTS, MOST_TRIES = 13, 4096, 40
local WIDTHS = { 2, 4, 6, 8, 16, 17, 32, 34 }
local SETTINGS = {
    "freezing = true",
    "freezing = true",
    "dynamic = true",
    'mode = "max-autotune-no-cudagraphs"',
    'mode = "reduce-overhead"',
    "cpp_wrapper = true",
    "cpp.simdlen = 1",
    "cpp.min_chunk_size = 1",
    "max_fusion_size = 2",
    "aggressive_fusion = true",
    "memory_planning = true",
    "loop_ordering_after_fusion = true",
    "emulate_precision_casts = true",
    "deterministic_algorithms = true",
}

---@class tg.Dice
---@field package state integer
local Dice = {}
Dice.__index = Dice

---SplitMix64, since math.random is shared with the user's scripts.
---@param sides integer
---@return integer from 0
function Dice:below(sides)
    self.state = self.state + 0x9e3779b97f4a7c15
    local bits = (self.state ~ (self.state >> 30)) * 0xbf58476d1ce4e5b9
    bits = (bits ~ (bits >> 27)) * 0x94d049bb133111eb
    return ((bits ~ (bits >> 31)) >> 1) % sides
end

---@generic T
---@param list T[]
---@return T
function Dice:pick(list)
    return list[self:below(#list) + 1]
end

---@param seed integer
---@param stream integer
---@return tg.Dice
local function new_dice(seed, stream)
    return setmetatable({ state = seed * 0x100000001b3 + stream * 0x2545f4914f6cdd1d }, Dice)
end

---@class tg.Situation
---@field lines string[] that its programs start with
---@field dtype string
---@field is_dynamic boolean
---@field trains boolean
---@field is_checkpointed boolean
---@field aliases boolean
---@field favoured tg.Block[] those that its setting rewrites

---@param dice tg.Dice
---@return tg.Situation
local function new_situation(dice)
    local own = { lines = { "tg 1" }, favoured = {} }
    own.dtype = dice:pick { "f32", "f32", "f32", "f32", "f32", "bf16", "f16", "f64" }
    local function option(holds, text)
        own.lines[#own.lines + 1] = holds and "option " .. text or nil
        return holds
    end
    own.trains = option(dice:below(3) == 0, "history.backward = true")
    own.is_checkpointed = option(own.trains and dice:below(3) == 0, "history.checkpointed = true")
    own.aliases = option(not own.trains and dice:below(5) == 0, "history.earlier_call = true")
    own.is_dynamic = dice:below(3) == 0
    option(own.is_dynamic and dice:below(2) == 0, "history.earlier_size.n = " .. dice:pick { 2, 7, 16 })
    option(dice:below(6) == 0, "history.earlier_numbers = true")
    local setting = dice:below(3) == 0 and dice:pick(SETTINGS) or ""
    option(setting ~= "", setting)
    for _, block in ipairs(blocks) do
        own.favoured[#own.favoured + 1] = block.setting and setting:find(block.setting, 1, true) and block or nil
    end
    own.lines[#own.lines + 1] = own.is_dynamic and "size n = " .. dice:pick { 3, 5, 9 } or nil
    return own
end

---@param dice tg.Dice
---@param situation tg.Situation
---@return string statements that declare `x`, and another input that may share its memory
local function first_inputs(dice, situation)
    local shape = { situation.is_dynamic and "n" or dice:pick { 1, 2, 3 } }
    for dim = 2, dice:pick { 2, 2, 3, 3, 4, 4 } do
        shape[dim] = dice:pick(dim == 2 and { 1, 2, 4, 5 } or { 2, 4, 7 })
    end
    shape[#shape] = dice:pick(WIDTHS)
    local kind = ("%s[%s]"):format(situation.dtype, table.concat(shape, ", "))
    local strides, count = {}, 1
    local inner = not situation.is_dynamic and dice:below(4) == 0 and 2 or #shape
    for step = 0, #shape - 1 do
        local dim = (inner - 1 - step) % #shape + 1
        strides[dim], count = count, count * (tonumber(shape[dim]) or 9)
    end
    kind = ("%s strides [%s]"):format(kind, table.concat(strides, ", "))
    local function data()
        return (" = randn(seed=%d)"):format(dice:below(1000))
    end
    if not situation.aliases then
        return ("input x0: %s%s\ninput x: %s%s"):format(kind, data(), kind, data())
    end
    local text = "storage s: %s[%d]%s\ninput x0: %s offset %d in s\ninput x: %s offset 0 in s"
    return text:format(situation.dtype, 2 * count, data(), kind, dice:pick { 0, 1, count }, kind)
end

---@param node tg.Node
---@return string[] its sizes as they are written, with their symbols
local function sizes_of(node)
    local sizes = {}
    for size in node.text:match(node.name .. ": %w+(%b[])"):sub(2, -2):gmatch "[^,]+" do
        sizes[#sizes + 1] = size:match "^ *(.*)"
    end
    return sizes
end

---@param dice tg.Dice
---@param graph tg.Graph
---@param x tg.Node
---@return table<string, string|fun(): any> by the names that blocks.lua lists
local function blanks_for(dice, graph, x)
    local sizes, alike = sizes_of(x), { x.name }
    for node in graph:nodes() do
        local is_alike = node.name and node.name ~= "s" and node.name ~= x.name and node.dtype == x.dtype
        alike[#alike + 1] = is_alike and table.concat(node.shape, " ") == table.concat(x.shape, " ") and node.name
            or nil
    end
    return {
        dtype = x.dtype,
        shape = ("[%s]"):format(table.concat(sizes, ", ")),
        lead = table.concat(sizes, ", ", 1, #sizes - 1) .. (#sizes > 1 and "," or ""),
        c = sizes[#sizes] or "1",
        d = sizes[2] or "1",
        k = dice:pick(WIDTHS),
        dim = dice:below(math.max(#sizes, 1)),
        r = dice:pick(alike),
        seed = dice:below(1000),
    }
end

---@param dice tg.Dice
---@param block tg.Block
---@param graph tg.Graph whose output is the block's `x`
---@param stem string of its names
---@return string
local function spelt(dice, block, graph, stem)
    local x = graph:outputs()[1]
    local text = block[1]:gsub("{(.-)}", function(choices)
        local list = {}
        for choice in (choices .. "|"):gmatch "(.-)|" do
            list[#list + 1] = choice
        end
        return dice:pick(list)
    end)
    text = text:gsub("%f[%w%%$][xy]%f[^%w_]", { x = x.name, y = stem .. "y" }):gsub("%%", stem)
    text = text:gsub("%$(%a+)", blanks_for(dice, graph, x)):gsub("[<>]", { ["<"] = "{", [">"] = "}" })
    return (
        (text .. "; "):gsub("(.-); ", function(line)
            local lacks_data = line:find "^%a+ [%w_]+: " and not line:find "="
            return lacks_data and ("%s = randn(seed=%d)\n"):format(line, dice:below(1000)) or line .. "\n"
        end)
    )
end

---@param dice tg.Dice
---@param block tg.Block
---@param x tg.Node
---@param situation tg.Situation
---@return boolean
local function suits(dice, block, x, situation)
    return (block.rank or #x.shape) == #x.shape
        and not (block.is_rare and (dice:below(2) == 0 or situation.trains))
        and not (block.writes and situation.is_checkpointed)
        and not (block.casts and situation.trains and situation.dtype ~= "bf16")
end

---@param graph tg.Graph
---@return boolean
local function is_usable(graph)
    local count = 1
    for _, size in ipairs(graph:outputs()[1].shape) do
        count = count * size
    end
    return #graph:ops() <= MOST_OPS and count > 0 and count <= MOST_ELEMENTS
end

---@param dice tg.Dice
---@param situation tg.Situation
---@param count integer of blocks
---@return tg.Graph
local function new_model(dice, situation, count)
    local text = ("%s\n%s\n"):format(table.concat(situation.lines, "\n"), first_inputs(dice, situation))
    local graph = core.parse(text .. "output x\n")
    for try = 1, MOST_TRIES do
        local leans = #situation.favoured > 0 and dice:below(3) == 0
        local block, stem = dice:pick(leans and situation.favoured or blocks), ("b%d_"):format(try)
        if count > 0 and suits(dice, block, graph:outputs()[1], situation) then
            local longer = text .. spelt(dice, block, graph, stem)
            local fits, own = pcall(core.parse, ("%soutput %sy\n"):format(longer, stem))
            if fits and is_usable(own) then
                text, graph, count = longer, own, count - 1
            end
        end
    end
    return graph
end

---A gradient is judged by the coarsest float in its compile, so one such float would blunt all its neighbours.
---@param node tg.Node
---@param situation tg.Situation
---@return boolean
local function blunts_gradients(node, situation)
    local is_float = core.dtype_kinds[node.dtype] ~= "int" and core.dtype_kinds[node.dtype] ~= "bool"
    return is_float and node.dtype ~= situation.dtype and node.dtype ~= "f32" and node.dtype ~= "f64"
end

---Eager does not check that a pooling's indices lie in their windows, nor see a write under a checkpoint to what
---autograd has saved. Such a program is wrong itself.
---@param graph tg.Graph
---@param situation tg.Situation
---@return boolean
local function is_fair(graph, situation)
    for node in graph:nodes() do
        local is_invalid = node.op:find "max_pool.*backward" or (situation.is_checkpointed and node.op:find "[^_]_$")
        if is_invalid or (situation.trains and blunts_gradients(node, situation)) then
            return false
        end
    end
    return true
end

---@param seed integer
---@param attempt integer from 1. Each gives another program with the same options
---@return tg.Graph?
function programs.draw(seed, attempt)
    local situation, dice = new_situation(new_dice(seed // programs.NEIGHBOURS, 0)), new_dice(seed, attempt)
    local block_count = dice:pick { 0, 1, 2, 2, 3, 3, 4 }
    local op_count = block_count == 0 and 3 or dice:pick { 0, 0, 1, 1, 2 }
    local graph = core.extend(new_model(dice, situation, block_count), dice:below(1 << 62), op_count, seed)
    return graph and is_fair(graph, situation) and graph or nil
end

return programs
