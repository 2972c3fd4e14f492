-- A pasted definition needs no imports and no inputs, and an invalid one gets its line and cause.
-- REQUIRES: torch
-- RUN: stderr_last tgdb lua %s |& FileCheck %s
-- CHECK: size s0 = 6
-- CHECK: input x: f32[s0, s1] strides [1, 6] = randn(
-- CHECK: prims.broadcast_in_dim(
-- CHECK: pasted.py:1: the definition has no output
-- CHECK: pasted.py:3: fd.ops.frobnicate: tgdb knows no such op
-- CHECK: pasted.py:3: fd.ops.sum: a tensor of rank 2 has no dim 2
-- CHECK: pasted.py:3: fd.ops.broadcast_in_dim: cannot broadcast [2, 3] to [2, 4]
-- CHECK: pasted.py:3: add_output: an output can only be aliased to an input
-- CHECK: pasted.py:3: define_tensor: contiguity and stride_order need an entry
-- CHECK: execute: the definition has 1 inputs, but is given 0
-- CHECK: pasted.py:2: input 0: it is defined as f32[2, 3], but is given f32[3, 2]
-- CHECK: its inputs are seeded
local tg = require "tg"

local function load(text)
  local file = assert(io.open("pasted.py", "w"))
  file:write(text)
  file:close()
  return tg.load("pasted.py")
end

print(load([[
def fusion(fd):
    x = fd.define_tensor(shape=[-1, -1], contiguity=[True, True], stride_order=[0, 1])
    mean = fd.ops.broadcast_in_dim(fd.ops.sum(x, dims=[1]), shape=[6, 5], broadcast_dims=[0])
    fd.add_output(fd.ops.sub(x, mean))
]]):text())

for _, ending in ipairs {
  "    fd.ops.neg(x)",
  "    fd.ops.frobnicate(x)",
  "    fd.add_output(fd.ops.sum(x, [2]))",
  "    fd.add_output(fd.ops.broadcast_in_dim(x, [2, 4], [0, 1]))",
  "    fd.add_output(x, -x)",
  "    fd.define_tensor([2, 3], [True])",
  "    fd.add_output(x)\nfd.execute([])",
  "    fd.add_output(x)\nfd.execute([torch.ones(3, 2)])",
} do
  local start = "with FusionDefinition() as fd:\n    x = fd.define_tensor([2, 3], [True, True])\n"
  local ok, message = pcall(load, start .. ending .. "\n")
  assert(not ok, ending)
  print(message)
end
