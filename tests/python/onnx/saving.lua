-- Large data goes to a file of its own, which replaces no other, and inputs keep their values.
-- REQUIRES: onnxruntime
-- RUN: { tgdb lua %s && ls; } |& occurs 2 -P 'big\.\w{12}\.data' | FileCheck %s --allow-empty
-- CHECK-NOT: partial
local tg = require "tg"

local function graph_of(seed)
    return tg.parse(([[
tg 1
const w: i64[400, 400] = randint(-99, 99, seed=%d)
input x: i64[400] = randint(0, 9, seed=1)
shifted = bitwise_right_shift(w, x)
y = sum(shifted)
output y
]]):format(seed))
end

local function result_of(graph) return tg.run(graph, { on = "ref" }).outputs[1].values[1] end

graph_of(1):save("big.onnx")
assert(os.rename("big.onnx", "first.onnx"))
graph_of(2):save("big.onnx")
for seed, path in ipairs { "first.onnx", "big.onnx" } do
    local expected = assert(result_of(graph_of(seed)))
    assert(result_of(tg.load(path)) == expected, path)
end
