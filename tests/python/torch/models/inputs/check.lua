-- Usage: check.lua SCRIPT TARGET,... "ARGUMENTS" COUNT
-- Each of the script's COUNT graphs must have no opaque op, and agree with the reference on the targets.
-- Only Inductor may skip roundings to f16 and bf16.
local tg = require "tg"

local args = {}
for word in arg[3]:gmatch "%S+" do
    args[#args + 1] = word
end

local graphs = tg.load_all(arg[1], { args = args })
assert(#graphs == tonumber(arg[4]), ("there are %d graphs"):format(#graphs))
local has_failed = false
for number, graph in ipairs(graphs) do
    local opaque = tostring(graph):match "= opaque ([%w_.]+)"
    assert(not opaque, ("%s is opaque in graph %d"):format(opaque, number))
    for target in arg[2]:gmatch "[^,]+" do
        local result = tg.diff(graph, { on = target })
        local place = result.node and " at " .. result.node or ""
        print(("%s, graph %d, %d ops: %s on %s%s"):format(arg[3], number, #graph:ops(), result.verdict, target, place))
        local is_by_design = result.verdict == "precision" and target:find "^inductor"
        has_failed = has_failed or not (result.verdict == "exact" or result.verdict == "noise" or is_by_design)
    end
end
assert(not has_failed, "a target disagrees")
