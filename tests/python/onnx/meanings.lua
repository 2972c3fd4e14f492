-- Where ONNX's ops differ from their namesakes in ATen, the import has ONNX's values.
-- REQUIRES: onnxruntime
-- RUN: $TGDB_PYTHON %S/inputs/build.py %S/inputs/meanings.txt && tgdb lua %s
local tg = require "tg"

local expected = {
    newer = {
        odd = "-1",
        far = "-1 1",
        wide = "0",
        signs = "-1 nan 1",
        limited = "-3.40282e+38 3.40282e+38",
        beyond = "9",
        product = "3 6",
    },
    older = { fewer = "0 2 4", more = "0 0 1 2 2 3 4", limited = "0 3.40282e+38" },
}
for model, values in pairs(expected) do
    local graph = tg.load(model .. ".onnx")
    for name, wanted in pairs(values) do
        local texts = {}
        for i, value in ipairs(tg.value(graph, name).values) do
            texts[i] = value ~= value and "nan" or ("%g"):format(value)
        end
        assert(table.concat(texts, " ") == wanted, name .. " is " .. table.concat(texts, " "))
    end
end

local causes = { future = "it has opset 999", early = "opset 17 has no such op", foreign = "no opset of com.microsoft" }
for model, cause in pairs(causes) do
    local ok, message = pcall(tg.load, model .. ".onnx")
    assert(not ok and tostring(message):find(cause, 1, true), model .. ": " .. tostring(message))
end
