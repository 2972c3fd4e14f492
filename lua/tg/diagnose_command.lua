-- The `diagnose` command: judges, reduces and bisects, and writes what a bug report needs.
local reduce_command = require "tg.reduce_command"
local start_repro = require "tg.standalone"
local tg = require "tg"

---@class tg.DiagnoseFlags: tg.ReduceFlags
---@field folder string
---@field timeout number
---@field versions string

---@param path string
---@param text string
local function write_file(path, text)
    local file = assert(io.open(path, "w"))
    assert(file:write(text))
    assert(file:close())
end

---A lowering that crashes leaves no kernels to show.
---@param small tg.Graph
---@param flags tg.DiagnoseFlags
---@return string? path
local function write_kernels(small, flags)
    local name = ({ cpu = "kernels.c", cuda = "kernels.cu" })[flags.on]
    local has_lowered, lowered = pcall(name and tg.lower, small, { on = flags.on })
    if has_lowered then
        write_file(flags.folder .. "/" .. name, lowered.text)
        return flags.folder .. "/" .. name
    end
end

---Where no standalone repro can be run, the saved graph is.
---@param summary table
---@param flags tg.DiagnoseFlags
local function verify_saved_graph(summary, flags)
    local again = tg.diff(tg.load(flags.output), { on = flags.on, rtol = flags.rtol, atol = flags.atol })
    summary.verified = again.verdict == summary.verdict
    summary.check = ("repro.tg was read back, and gives `%s`. %s"):format(again.verdict, summary.check):gsub(" $", "")
end

---@param result table of tg.diff
---@return string
local function failure_text(result)
    local node, kernel = result.node and " at " .. result.node, result.kernel and " in " .. result.kernel
    local worst, detail = result.worst or {}, result.cause
    if worst.index then
        local element = ("%s[%s]"):format(worst.value, table.concat(worst.index, ", "))
        local function shown(number)
            return type(number) == "table" and ("complex(%s, %s)"):format(number[1], number[2]) or tostring(number)
        end
        detail = ("%s is %s, and should be %s"):format(element, shown(worst.got), shown(worst.expected))
    end
    local place = (node or "") .. (kernel or "")
    return ("%s on %s%s: %s"):format(result.verdict, result.on, place, detail or worst.mismatch or "")
end

---@param blame table of tg.bisect
---@return string?
local function culprits_text(blame)
    local texts = {}
    for i, culprit in ipairs { blame.pass and blame or nil, table.unpack(blame.together_with) } do
        texts[i] = culprit.pass .. (culprit.rule and ": " .. culprit.rule or "")
    end
    return #texts > 0 and table.concat(texts, ", together with ") or nil
end

---@param summary table
---@param small tg.Graph
---@param flags tg.DiagnoseFlags
---@return string
local function report_of(summary, small, flags)
    local parts = { "# " .. summary.title }
    local function add(format, text)
        parts[#parts + 1] = text and text ~= "" and format:format(text) or nil
    end
    add("%s", summary.failure)
    add("## Repro\n\n```\n%s```", tostring(small))
    add("%s", tostring(small):find("[...]", 1, true) and "Long data is left out here, and is in repro.tg." or nil)
    add("%s", summary.check)
    add("It is flaky, and shows in about %.0f%% of the runs.", summary.flaky and 100 * summary.flaky)
    add("## What it needs\n\n- %s", table.concat(summary.needs, "\n- "))
    add("## Where it comes from\n\n%s", summary.guilty)
    add("## Workaround\n\nWith this, the repro passes:\n\n```python\n%s\n```", summary.setting)
    add("## Versions\n\n%s", flags.versions)
    return table.concat(parts, "\n\n") .. "\n"
end

---@param graph tg.Graph
---@param flags tg.DiagnoseFlags
---@return table summary
return function(graph, flags)
    local started = tg.clock()
    local summary, small, first = reduce_command(graph, flags)
    if not small then
        return summary
    end
    local repro, finish_repro = start_repro(small, first.cause, flags)
    local blame = tg.bisect(small, { on = flags.on, rtol = flags.rtol, atol = flags.atol })
    for _, result in ipairs { first, blame } do
        for key, value in pairs(result) do
            summary[key] = summary[key] or value
        end
    end
    local origin = first.node and graph:node(first.node) and graph:node(first.node).origin
    summary.title = ("%s: %s in %s"):format(flags.on, first.cause or "wrong result", first.op or "a graph")
    summary.origin, summary.failure = origin, failure_text(blame)
    summary.guilty, summary.listing = culprits_text(blame), tostring(small)
    summary.repro, summary.kernels = repro, write_kernels(small, flags)
    summary.verified, summary.check = finish_repro()
    if summary.verified == nil then
        verify_saved_graph(summary, flags)
    end
    summary.report = flags.folder .. "/report.md"
    write_file(summary.report, report_of(summary, small, flags))
    summary.seconds = tg.clock() - started
    return summary
end
