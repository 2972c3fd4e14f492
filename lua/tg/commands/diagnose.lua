-- The `diagnose` command: judges, reduces and bisects, and writes what a bug report needs.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local files = require "tg.files"
local page_of = require "tg.report.page"
local reduce_command = require "tg.commands.reduce"
local start_repro = require "tg.report.standalone"
local tg = require "tg"
local wording = require "tg.report.wording"

---@class tg.DiagnoseFlags: tg.ReduceFlags
---@field folder string
---@field input string?
---@field timeout number
---@field versions string

---@param flags tg.DiagnoseFlags
---@param name string
---@param text string
---@return string path
local function add_file(flags, name, text)
    files.write(flags.folder .. "/" .. name, text)
    return flags.folder .. "/" .. name
end

---A lowering that crashes leaves no kernels to show.
---@param small tg.Graph
---@param flags tg.DiagnoseFlags
---@return string? path
local function write_kernels(small, flags)
    local target = core.abilities(flags.on)
    local name = target.runs_patches and "kernels" .. target.repro_suffix
    local has_lowered, lowered = pcall(name and tg.lower, small, { on = flags.on })
    return has_lowered and add_file(flags, name, lowered.text) or nil
end

---Where no standalone repro can be run, the saved graph is.
---@param summary table
---@param flags tg.DiagnoseFlags
local function verify_saved_graph(summary, flags)
    local again = tg.diff(tg.load(flags.output), failure.sides_of(flags))
    summary.verified = again.verdict == summary.verdict
    summary.check = ("repro.tg was read back, and gives `%s`. %s"):format(again.verdict, summary.check):gsub(" $", "")
end

---@param summary table
---@param flags tg.DiagnoseFlags
---@return string
local function report_of(summary, flags)
    local parts = { "# " .. summary.title }
    local function add(format, text)
        parts[#parts + 1] = text and text ~= "" and format:format(text) or nil
    end
    add("%s", summary.failure)
    add("Note: %s.", summary.note)
    add("```\n%s\n```", summary.detail and summary.detail:gsub("%s+$", ""))
    add("## Repro\n\n```\n%s```", summary.listing)
    add("%s", summary.listing:find("[...]", 1, true) and "Long data is left out here, and is in repro.tg." or nil)
    add("%s", summary.check)
    add("It is flaky, and shows in about %.0f%% of the runs.", summary.flaky and 100 * summary.flaky)
    add("## What it needs\n\n- %s", table.concat(summary.needs, "\n- "))
    add("## Where it comes from\n\n%s", summary.guilty)
    add("Note: %s.", summary.bisect_note)
    local language = summary.setting and "python" or ""
    add("## Workaround\n\nWith this, the repro passes:\n\n```" .. language .. "\n%s\n```", summary.workaround)
    add("## Versions\n\n%s", flags.versions)
    return table.concat(parts, "\n\n") .. "\n"
end

---The summary has all that `reduce`, `diff` and `bisect` give, in that order of precedence.
---@param summary table
---@param case tg.Case
local function add_findings(summary, case)
    for _, result in ipairs { case.first, case.blame } do
        for key, value in pairs(result) do
            summary[key] = summary[key] or value
        end
    end
    summary.profile, summary.heat = nil, nil
    local node = case.first.node and case.graph:node(case.first.node)
    summary.origin, summary.listing = node and node.origin, tostring(case.repro)
    summary.title, summary.failure = wording.title(case.first), wording.failure(case.blame)
    summary.guilty, summary.workaround = wording.culprits(case.blame), case.workaround
end

---@param graph tg.Graph
---@param flags tg.DiagnoseFlags
---@return table summary
return function(graph, flags)
    local started, sides = tg.clock(), failure.sides_of(flags)
    local first, summary, small = flags.first, reduce_command(graph, flags)
    local repro, finish_repro = start_repro(small, first.cause, flags)
    local case = { graph = graph, first = first, repro = small, blame = failure.blame(small, sides) }
    case.workaround, case.needs = wording.workaround(small, case.blame, sides), summary.needs
    add_findings(summary, case)
    summary.repro, summary.kernels = repro, write_kernels(small, flags)
    summary.verified, summary.check = finish_repro()
    if summary.verified == nil then
        verify_saved_graph(summary, flags)
    end
    case.check, case.input, case.versions = summary.check, flags.input, flags.versions
    summary.report = add_file(flags, "report.md", report_of(summary, flags))
    summary.page = add_file(flags, "report.html", page_of(case))
    summary.seconds = tg.clock() - started
    return summary
end
