-- ONNX Runtime gets a model's own nodes, also from a saved graph and after the reducer's edits.
-- REQUIRES: onnxruntime
-- RUN: $TGDB_PYTHON %S/inputs/build.py %S/inputs/kept.txt && tgdb lua %s
-- RUN: $TGDB_PYTHON -c 'import onnx; print(onnx.printer.to_text(onnx.load("small.onnx")))' | FileCheck %s
-- CHECK: opset_import: ["" : 14, "local" : 1]
-- CHECK: (float[1,1,1] t) =>
-- CHECK: [memory] states, last = LSTM <hidden_size: int = 1> (t, w_in, w_again)
-- CHECK-NEXT: }
local tg = require "tg"

local on = { on = "onnxruntime" }

local function fails_with(cause, ...)
    local ok, message = pcall(...)
    assert(not ok and tostring(message):find(cause, 1, true), tostring(message))
end

tg.load("recurrent.onnx"):save("recurrent.tg")
local graph = tg.load("recurrent.tg")
assert(graph:language() == "onnx" and #graph:originals() == 4)
assert(tg.diff(graph, on).verdict == "noise")
assert(tg.lower(graph, on).text:find("states, last = LSTM(", 1, true))

-- The steps of the LSTM were spelt for these sizes alone.
fails_with("imported for the size n = 16", tg.diff, tg.load("recurrent.tg", { set = { n = 3 } }), on)

local function has_lstm(candidate)
    for _, original in ipairs(candidate:originals()) do
        if original.label:find "^LSTM" then
            return tg.diff(candidate, on).verdict ~= "bug"
        end
    end
end
tg.reduce(graph, { test = has_lstm }):save("small.onnx")

-- A saved graph whose ops have been edited means those.
assert(tg.parse((graph:text():gsub("= neg%(", "= abs("))):language() == nil)

-- Cutting inside a spelling leaves plain ops.
assert(graph:edit({ cut = { "states_linear" } }):language() == nil)

-- Inputs that decide shapes get values that give the declared ones.
local shaped = tg.load("shaped.onnx")
assert(table.concat(tg.value(shaped, "sizes").values, " ") == "2 12")
assert(table.concat(tg.value(shaped, "ends").values, " ") == "3")
assert(tg.diff(shaped, on).verdict ~= "bug")
local edited = shaped:text():gsub("= %[2, 12%]", "= [12, 2]")
fails_with("imported for the input sizes = [2, 12]", tg.diff, tg.parse(edited), on)

-- ONNX Runtime would draw other numbers.
local noisy = tg.diff(tg.load("noisy.onnx"), on)
assert(noisy.verdict == "unsure" and noisy.unchecked[1].what == "the model as it was written")
