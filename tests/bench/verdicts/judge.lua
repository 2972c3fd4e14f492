-- Judges correct graphs and planted faults, and writes each case with its results for compare.py.
-- Usage: judge.lua TARGET FIRST_SEED ROUNDS [--no-peers | PART PARTS]
-- A round has a few correct graphs and one of each kind of fault, in each dtype.
local tg = require "tg"

local folder = arg[0]:gsub("[^/]*$", "")
local graphs, faults = dofile(folder .. "graphs.lua"), dofile(folder .. "faults.lua")
local target, first_seed, rounds = arg[1], tonumber(arg[2]), tonumber(arg[3])
local has_peers, part, parts = arg[4] ~= "--no-peers", tonumber(arg[4]) or 0, tonumber(arg[5]) or 1

-- The one fault that is planted now: its kind, its place, and the kernels that may be blamed for it.
local planted = {}

for _, fault in ipairs(faults) do
    if fault.rewrite then
        tg.rule {
            name = fault.name,
            op = fault.op,
            pass = fault.op:find "_$" and "functionalize" or "decompose",
            rewrite = function(node, b)
                local is_here = planted.fault == fault and (planted.place or node.name) == node.name
                return is_here and fault.rewrite(b, node, table.unpack(node.args))
            end,
        }
    elseif fault.kernel then
        tg.patch_kernel {
            name = fault.name,
            edit = function(kernel)
                local last = kernel.nodes[#kernel.nodes].name
                local is_here = planted.fault == fault and (planted.place or last) == last
                return is_here and fault.kernel(kernel.source, planted.dtype)
            end,
        }
    else
        tg.patch_plan {
            name = fault.name,
            edit = function(plan)
                planted.blamed = planted.fault == fault and fault.plan(plan, planted.pick) or planted.blamed
            end,
        }
    end
end

local function rewrites_by(fault, lowered)
    local own = {}
    for _, rewrite in ipairs(lowered.rewrites) do
        own[#own + 1] = rewrite.rule == fault.name and rewrite or nil
    end
    return own
end

--- Plants the fault at one of the places where it applies. False if there is none.
local function plant(fault, graph, dtype)
    planted = { fault = fault, dtype = dtype, pick = math.random(1 << 30) }
    local places = rewrites_by(fault, tg.lower(graph, { on = target }))
    if #places == 0 then
        return false
    end
    planted.place = places[math.random(#places)].node
    local lowered = tg.lower(graph, { on = target })
    if not fault.plan then
        planted.blamed = {}
        for _, kernel in ipairs(lowered.kernels) do
            local nodes = " " .. table.concat(kernel.nodes, " ") .. " "
            planted.blamed[kernel.name] = nodes:find(" " .. planted.place .. " ", 1, true)
        end
        for _, rewrite in ipairs(fault.kernel and rewrites_by(fault, lowered) or {}) do
            planted.blamed[rewrite.subject] = true
        end
    end
    return true
end

--- Hexadecimal floats, so that two texts are equal only if the bits are.
local function results_of(graph, on)
    local tensors = {}
    for place, output in ipairs(tg.run(graph, { on = on }).outputs) do
        local words = { output.dtype }
        for k, value in ipairs(output.values) do
            words[k + 1] = value ~= value and "nan" or ("%a"):format(value)
        end
        tensors[place] = table.concat(words, " ")
    end
    return table.concat(tensors, ";")
end

--- A view is in no kernel, and then its node must be named. Nor is a lost write: its reader must be.
local function is_located(result)
    local reader = planted.fault.name == "stale-read" and planted.place:gsub("^w", "y")
    return planted.blamed[result.kernel or ""] or result.node == (reader or planted.place)
end

local function try(fault, dtype, seed)
    math.randomseed(seed)
    local text, wide_text = graphs.random(dtype, fault and fault.block)
    local graph = tg.parse(text)
    planted = {}
    local clean = results_of(graph, target)
    if fault and not plant(fault, graph, dtype) then
        return
    end
    local got, is_correct = results_of(graph, target), not fault or fault.is_legal
    if got == clean and not is_correct then
        return
    end
    local result = (is_correct and tg.diff or tg.bisect)(graph, { on = target })
    local is_named = not is_correct and result.rule == fault.name and is_located(result)
    planted = {}
    local eager = has_peers and results_of(graph, "eager") or ""
    local wide = has_peers and results_of(tg.parse(wide_text), "ref") or ""
    local name = fault and fault.name or "correct"
    print(name, dtype, seed, not not is_correct, result.verdict, not not is_named, got, eager, wide)
end

for round = first_seed, first_seed + rounds - 1 do
    for place, dtype in ipairs { "f32", "f16", "bf16", "f64" } do
        for number = -5, #faults do
            if (place + number) % parts == part then
                try(faults[number], dtype, (round * 4 + place) * 100 + number)
            end
        end
    end
end
