-- Imported graphs agree with eager, and keep their results when exported and imported again.
-- REQUIRES: torch, python
-- RUN: tgdb lua %s %S/inputs/ops.py |& FileCheck %s --implicit-check-not='the script raises'
-- CHECK: 15 graphs agree
local tg = require "tg"

local function results(graph)
  return tg.run(graph, { on = "ref" }).outputs
end

-- nvFuser has nothing that accumulates at indices, and its scans give no places.
local spelt = tg.parse [[
tg 1
input x: f32[4] = [1, 5, 5, -2]
input at: i64[6] = [0, 3, 3, 0, 2, 3]
input more: f32[6] = [2, 3, 4, 5, 6, 7]
sums = index_add(x, 0, at, more)
products = scatter_reduce(x, 0, at, more, "prod")
least = scatter_reduce(x, 0, at, more, "amin")
highest, places = cummax(x, 0)
running = cumprod(x, 0)
output sums, products, least, highest, places, running
]]
tg.export(spelt, "spelt.nvfuser.py")
assert(not io.open("spelt.nvfuser.py"):read("a"):find "index_put_accumulate")

local graphs = tg.load_all(arg[1])
graphs[#graphs + 1] = spelt
for number, graph in ipairs(graphs) do
  assert(not graph:text():find("\ntarget "), "an nvFuser script names no target")
  local verdict = tg.diff(graph, { on = "eager" }).verdict
  assert(verdict == "exact" or verdict == "noise", number .. ": " .. verdict)
  tg.export(graph, "again.nvfuser.py")
  local again = tg.load("again.nvfuser.py")
  assert(not graph:text():find("copy_%(") == not again:text():find("copy_%("), "a write is lost")
  local before, after = results(graph), results(again)
  assert(#before == #after)
  for place, wanted in ipairs(before) do
    local found = after[place]
    assert(found.dtype == wanted.dtype, number .. ": output " .. place .. " is " .. found.dtype)
    assert(table.concat(found.shape, ",") == table.concat(wanted.shape, ","))
    for at, value in ipairs(wanted.values) do
      assert(math.abs(found.values[at] - value) <= 1e-5 * (1 + math.abs(value)), number .. ": " .. place)
    end
  end
end
print(#graphs .. " graphs agree")
