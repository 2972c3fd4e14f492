-- Writes random graphs as FOLDER/SEED.mlir, reads them back, and demands the same results.
--   tgdb lua round_trip.lua FOLDER FIRST_SEED COUNT
local tg = require "tg"

local function close(a, b)
    if type(a) == "table" then
        return close(a[1], b[1]) and close(a[2], b[2])
    end
    return a == b or (a ~= a and b ~= b)
end

local function compare(graph, again)
    local wanted, got = {}, tg.run(again).outputs
    for _, output in ipairs(tg.run(graph).outputs) do
        wanted[#wanted + 1] = output.values and output or nil
    end
    for place, output in ipairs(wanted) do
        assert(output.dtype == got[place].dtype, output.name .. " has another dtype")
        assert(table.concat(output.shape, " ") == table.concat(got[place].shape, " "), output.name .. ": shape")
        for k, value in ipairs(output.values) do
            assert(close(value, got[place].values[k]), output.name .. " differs")
        end
    end
end

local compared, failed, seed = 0, 0, arg[2] - 1
while compared < tonumber(arg[3]) and failed < tonumber(arg[3]) do
    seed = seed + 1
    local graph, path = tg.generate(seed), ("%s/%d.mlir"):format(arg[1], seed)
    local is_written, why = pcall(graph.save, graph, path)
    local ok = not is_written and (why:find "no complex scalars" or why:find "MLIR has no type for")
    if is_written then
        compared = compared + 1
        ok, why = pcall(function()
            compare(graph, tg.load(path))
        end)
    end
    if not ok then
        failed = failed + 1
        print(seed, why)
    end
end
print(("%d compared, %d failed"):format(compared, failed))
