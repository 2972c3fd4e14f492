-- Reads each function of torch-mlir's own tests, and holds torch-mlir's result against the reference.
-- Usage: tgdb lua conformance.lua FOLDER FILE.mlir...
-- FOLDER/outcomes.tsv lists every function. A `bug` is a fault of the reader or of torch-mlir.
local tg = require "tg"

local MOST_ELEMENTS = 100000
local folder = table.remove(arg, 1)
local outcomes <close> = assert(io.open(folder .. "/outcomes.tsv", "w"))
local counts = {}

local function is_small(graph)
    for node in graph:nodes() do
        local count = 1
        for _, length in ipairs(node.shape) do
            count = count * length
        end
        if count > MOST_ELEMENTS then
            return false
        end
    end
    return true
end

local function outcome_of(path)
    local is_read, graph = pcall(tg.load, path, { graph = 1 })
    if not is_read then
        return "refused", graph
    elseif tostring(graph):find "= opaque " then
        return "opaque"
    elseif not graph:language() or not is_small(graph) then
        return "read"
    end
    local has_run, result = pcall(tg.diff, graph, { on = "torch-mlir", quick = true })
    if not has_run then
        return "read", result
    end
    return result.verdict, result.cause or result.op
end

for _, file in ipairs(arg) do
    local source <close> = assert(io.open(file))
    for text in source:read("a"):gmatch "\nfunc%.func @.-\n}" do
        local name = file:match("[^/]*/[^/]*$"):gsub("/", "-") .. "-" .. text:match "@([%w_.$]*)"
        if text:find("!torch.vtensor", 1, true) then
            local path = ("%s/%s.mlir"):format(folder, name)
            assert(io.open(path, "w")):write(text, "\n"):close()
            local outcome, detail = outcome_of(path)
            counts[outcome] = (counts[outcome] or 0) + 1
            outcomes:write(name, "\t", outcome, "\t", tostring(detail or ""):match "[^\n]*", "\n"):flush()
        end
    end
end
for _, outcome in ipairs { "exact", "noise", "precision", "unsure", "bug", "crash", "read", "opaque", "refused" } do
    print(outcome, counts[outcome] or 0)
end
