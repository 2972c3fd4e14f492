-- A plan's launches can be dropped, repeated and given other buffers, but only ones that fit.
-- RUN: tgdb lua %s
local tg = require "tg"

local graph = tg.parse [=[
tg 1
input x: f32[2, 2] = [[1, 2], [3, 4]]
input y: f32[2, 2] = [[0, 1], [1, 0]]
input z: f32[3] = ones()
a = mm(x, y)
b = neg(z)
output a, b
]=]

local function with_plan(edit)
    tg.patch_plan { name = "edited", edit = edit }
    return pcall(tg.run, graph, { on = "cpu" })
end

local _, swapped = with_plan(function(plan)
    local reads = plan.launches[1].reads
    reads[1], reads[2] = reads[2], reads[1]
    plan.launches[3] = plan.launches[2]
end)
assert(table.concat(swapped.outputs[1].values, " ") == "3.0 4.0 1.0 2.0")
assert(tg.lower(graph, { on = "cpu" }).text:find("// launch k0_mm(y, x)", 1, true))

local _, dropped = with_plan(function(plan)
    return { buffers = plan.buffers, launches = { plan.launches[1] } }
end)
assert(dropped.outputs[2].values[1] ~= dropped.outputs[2].values[1])

for wanted, edit in pairs {
    ["the dtype or the size differs"] = function(plan)
        plan.launches[1].reads[1] = plan.launches[2].reads[1]
    end,
    ["99 is not the place of a buffer"] = function(plan)
        plan.buffers[1].slot = 99
    end,
    ["there is no kernel 'k7'"] = function(plan)
        plan.launches[1].kernel = "k7"
    end,
    ["takes 2 such buffers, not 0"] = function(plan)
        plan.launches[1].reads = {}
    end,
    ["the list 'launches' is missing"] = function(plan)
        plan.launches = nil
    end,
} do
    local has_run, message = with_plan(edit)
    assert(not has_run and message:find(wanted, 1, true) and message:find("patch 'edited'"), message)
end
