-- A model that is damaged, or reaches outside its folder, is refused with the cause.
-- REQUIRES: onnxruntime
-- RUN: $TGDB_PYTHON %S/inputs/damaged.py && tgdb lua %s
-- RUN: exits 2 tgdb run models/link.onnx
-- RUN: exits 125 tgdb run models/unknown.onnx |& FileCheck %s
-- CHECK: local.Mystery 'y': tgdb has no such op
local tg = require "tg"

local causes = {
    parent = "lies outside the model's folder",
    absolute = "lies outside the model's folder",
    link = "lies outside the model's folder",
    short = "'short.data' is too short",
    absent = "there is no file 'absent.data'",
    cut = "damaged",
    garbled = "a name is not UTF-8",
    dangling = "nothing before it gives 'z'",
    mistyped = "its inputs are f32[2], f32[3]",
    endless = "nest more than",
}
for name, cause in pairs(causes) do
    local ok, message = pcall(tg.load, "models/" .. name .. ".onnx")
    assert(not ok and tostring(message):find(cause, 1, true), name .. ": " .. tostring(message))
end

assert(tg.load("models/odd.onnx"):text():find("input output__expect_x____: f32[2]", 1, true))
