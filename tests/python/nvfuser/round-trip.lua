-- Imported graphs agree with eager, and keep their results when exported and imported again.
-- REQUIRES: torch, python
-- RUN: tgdb lua %s %S/inputs/ops.py |& FileCheck %s --implicit-check-not='the script raises'
-- CHECK: 10 graphs agree
local tg = require "tg"

local function results(graph)
  local all = {}
  for _, output in ipairs(graph:outputs()) do
    all[#all + 1] = tg.value(graph, output.name)
  end
  return all
end

local graphs = tg.load_all(arg[1])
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
