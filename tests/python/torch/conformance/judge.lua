-- Judges the graphs that samples.py wrote.
-- Usage: judge.lua LIST TARGET...
-- LIST has a line for each graph: its kind, a tab and its path. The output has a line for each too:
-- the path, the outcome, the op that it is about, and a reason, with tabs between.
local tg = require "tg"

local function read_file(path)
    local file <close> = assert(io.open(path))
    return file:read "a"
end

--- Without `auto`, an op that tgdb lacks is refused, and the message says why.
local function why_opaque(path)
    local own = path:gsub("%.tg$", ".strict.tg")
    local text = read_file(path):gsub("[^\n]*= auto ", function(line)
        return (line:gsub(" strides %b[]", ""):gsub("= auto $", "= "))
    end)
    assert(io.open(own, "w")):write(text):close()
    local _, message = pcall(tg.load, own)
    os.remove(own)
    return tostring(message)
end

local function judge_invalid(path)
    local has_loaded, graph = pcall(tg.load, path)
    if has_loaded and pcall(tg.run, graph, { on = "ref" }) or tostring(graph):find "results?, but %d" then
        return "wrong", read_file(path):match "= ([%w_]+)[^\n]*\noutput", "an invalid call is accepted"
    end
    return "passes"
end

--- Eager is held against the reference, and so is each built-in target.
local function finding_of(graph)
    for place = 2, #arg do
        local has_run, result = pcall(tg.diff, graph, { on = arg[place] })
        if not has_run then
            return "wrong", "", ("on %s: %s"):format(arg[place], result)
        elseif result.verdict == "unsure" and result.unchecked[1].why:find "recorded results" then
            return "lacking", result.unchecked[1].what, "it is a custom op"
        elseif result.verdict ~= "exact" and result.verdict ~= "noise" then
            local outcome = arg[place]:find "^eager" and "differs" or "wrong"
            return outcome, result.op, ("%s on %s, at %s"):format(result.verdict, arg[place], result.node)
        end
    end
end

local function judge_valid(path)
    local has_loaded, graph = pcall(tg.load, path)
    if not has_loaded then
        return "lacking", "", graph
    end
    local text = tostring(graph)
    local opaque = text:match "= opaque ([%w_.]+)"
    if opaque then
        return "lacking", opaque, why_opaque(path)
    end
    local outcome, op, reason = finding_of(graph)
    if outcome then
        return outcome, op, reason
    end
    local reordered = text:match "\n([%w_]+)%.%d+[^\n]* = clone%("
    return reordered and "reordered" or "passes", reordered, reordered and "eager's strides differ"
end

for line in io.lines(arg[1]) do
    local kind, path = line:match "([^\t]*)\t(.*)"
    local outcome, op, reason = (kind == "invalid" and judge_invalid or judge_valid)(path)
    print(path, outcome, op or "", (tostring(reason or ""):gsub("\n.*", "")))
    collectgarbage()
end
