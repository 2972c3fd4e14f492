-- For each model that is named: a line with its results on the reference, and one with ONNX Runtime's verdict.
local tg = require "tg"

local function spelt(value)
    return math.type(value) == "float" and ("%.17g"):format(value) or tostring(value)
end

local function report(path)
    local graph = tg.load(path)
    for _, output in ipairs(tg.run(graph, { on = "ref" }).outputs) do
        local values = {}
        for i, value in ipairs(output.values) do
            values[i] = spelt(value)
        end
        print(path, "output", output.dtype, table.concat(output.shape, " "), table.concat(values, " "))
    end
    local has_run, result = pcall(tg.diff, graph, { on = "onnxruntime" })
    print(path, "verdict", has_run and result.verdict or "unavailable")
end

for _, path in ipairs(arg) do
    local ok, why = pcall(report, path)
    if not ok then
        print(path, "refused", (tostring(why):gsub("%s+", " ")))
    end
end
