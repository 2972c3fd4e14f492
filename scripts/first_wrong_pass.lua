-- Runs a graph as it is after each pass, and stops at the first that makes it wrong.
--   tgdb lua first_wrong_pass.lua GRAPH [--load RULES.lua]
local tg = require "tg"

local graph = tg.load(arg[1] or error("usage: tgdb lua first_wrong_pass.lua GRAPH", 0))
for _, pass in ipairs { "functionalize", "decompose", "simplify", "fuse", "loops", "schedule", "buffers", "emit" } do
    local result = tg.diff(graph, { on = pass == "emit" and "cpu" or "interp:" .. pass })
    print(("%-14s %s %s"):format(pass, result.verdict, result.node or ""))
    if result.verdict == "bug" or result.verdict == "crash" then
        os.exit(1)
    end
end
