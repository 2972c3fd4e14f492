-- Buries each script's graph among ordinary ops, and demands that `reduce` digs the same failure out.
--   tgdb lua buried.lua TARGET SCRIPT...
local tg = require "tg"

local STEPS = { "tanh(%s)", "add(%s, w)", "mul(%s, 0.75)", "mm(%s, w)", "sin(%s)", "t(%s)", "softmax(%s, 1)" }
local EACH_SIDE = 100

---A chain runs before the graph, takes in its outputs, and goes on after it.
local function buried(graph)
    local head, body, outputs = graph:text():match "^(tg 1\n)(.*)\noutput ([^\n]*)"
    local lines, last = { "input w: f32[6, 6] = rand(seed=1)", "input h0: f32[6, 6] = randn(seed=2)" }, 0
    local function add(call)
        lines[#lines + 1], last = ("h%d = %s"):format(last + 1, call:format("h" .. last)), last + 1
    end
    local function add_chain()
        for i = 1, EACH_SIDE do
            add(STEPS[i * i % 11 % #STEPS + 1])
        end
    end
    add_chain()
    lines[#lines + 1] = body
    for output in outputs:gsub("none", ""):gmatch "[^, ]+" do
        local before = "h" .. last
        add("to(" .. output .. ", f32)")
        for _, call in ipairs { "nan_to_num(%s)", "tanh(%s)", "sum(%s)", "add(%s, " .. before .. ")" } do
            add(call)
        end
    end
    add_chain()
    return tg.parse(("%s%s\noutput h%d, %s\n"):format(head, table.concat(lines, "\n"), last, outputs))
end

local function failure_of(graph, on)
    local result = tg.diff(graph, { on = on })
    return ("%s %s"):format(result.verdict, result.cause or ""), result
end

local function has_only_ops_of(small, graph)
    for _, op in ipairs(small:ops()) do
        if not graph:node(op.name) then
            return false
        end
    end
    return true
end

local on, failed = arg[1], 0
for i = 2, #arg do
    local alone, name = tg.load(arg[i]), arg[i]:match "([^/]*)%.%a+$"
    local whole, started = buried(alone), tg.clock()
    whole:save(name .. ".buried.tg")
    tg.execute(("reduce %s.buried.tg --on %s --strict -o %s.small.tg"):format(name, on, name))
    local small = tg.load(name .. ".small.tg")
    local is_same = failure_of(small, on) == failure_of(alone, on) and has_only_ops_of(small, alone)
    local holds = is_same and #small:ops() <= #alone:ops() and #whole:ops() >= 2 * EACH_SIDE
    local line = "%s %s: %d ops alone, %d buried, %d reduced, in %.0f s"
    print(line:format(holds and "ok" or "FAILED", name, #alone:ops(), #whole:ops(), #small:ops(), tg.clock() - started))
    io.stdout:flush()
    failed = failed + (holds and 0 or 1)
end
assert(failed == 0, failed .. " were not dug out")
