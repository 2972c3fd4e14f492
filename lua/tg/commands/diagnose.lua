-- The `diagnose` command: judges, reduces and bisects, and writes what a bug report needs.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local files = require "tg.files"
local folder = require "tg.report.folder"
local markdown_of = require "tg.report.markdown"
local page = require "tg.report.page"
local privacy = require "tg.report.privacy"
local reduce_command = require "tg.commands.reduce"
local standalone = require "tg.report.standalone"
local tg = require "tg"
local wording = require "tg.report.wording"

local DATA_WARNING = "Before you post it: the repro holds %d number%s from your data, or computed from it."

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

---@param target string
---@return string?
local function kernels_file(target)
    local abilities = core.abilities(target)
    return abilities.runs_patches and "kernels" .. abilities.repro_suffix or nil
end

---A lowering that crashes leaves no kernels to show.
---@param small tg.Graph
---@param target string
---@param flags tg.DiagnoseFlags
---@return string? path
local function write_kernels(small, target, flags)
    local has_lowered, lowered = pcall(kernels_file(target) and tg.lower, small, { on = target })
    return has_lowered and add_file(flags, kernels_file(target), privacy.without_paths(lowered.text)) or nil
end

---Where no standalone repro can be run, the saved graph is.
---@param summary table
---@param flags tg.DiagnoseFlags
local function verify_saved_graph(summary, flags)
    local again = tg.diff(tg.load(flags.output), failure.sides_of(flags))
    summary.verified = again.verdict == summary.verdict
    summary.check = ("repro.tg was read back, and gives `%s`. %s"):format(again.verdict, summary.check):gsub(" $", "")
end

---The summary has all that `reduce`, `diff` and `bisect` give, in that order of precedence.
---@param summary table
---@param graph tg.Graph as the user gave it
---@param case tg.Case
local function add_findings(summary, graph, case)
    for _, result in ipairs { case.first, case.blame } do
        for key, value in pairs(result) do
            summary[key] = summary[key] or value
        end
    end
    summary.profile, summary.heat = nil, nil
    local node = case.first.node and graph:node(case.first.node)
    summary.origin, summary.listing = node and node.origin, tostring(case.repro)
    summary.title, summary.workaround = wording.title(case.first), case.workaround
end

---Whatever shows values comes from the repro, if the whole graph holds data of the user's.
---@param whole tg.Graph
---@param small tg.Graph
---@param flags tg.DiagnoseFlags
---@return tg.Case
local function examine(whole, small, flags)
    local blame = failure.blame(small, failure.sides_of(flags, { worded = true, profile = true }))
    local case = { graph = whole, first = flags.first, repro = small, blame = blame }
    blame.failure = failure.is_one(blame, flags) and blame.failure or nil
    case.heat = (core.count_own_data(whole) > 0 and blame or flags.first).heat
    case.workaround = wording.workaround(small, blame, failure.sides_of(flags))
    case.input, case.versions = flags.input, flags.versions
    return case
end

---@param graph tg.Graph
---@param flags tg.DiagnoseFlags
---@return table summary
return function(graph, flags)
    local started, guilty, whole = tg.clock(), failure.guilty_side(flags.first), privacy.graph(graph)
    local has_own_data = core.count_own_data(whole) > 0
    local earlier = folder.claim(flags.folder, (standalone.file(guilty) or "") .. " " .. (kernels_file(guilty) or ""))
    function flags.may_keep(other) -- which is not reduced
        return not has_own_data or core.count_own_data(other) == 0
    end
    local summary, small = reduce_command(whole, flags)
    local repro, finish_repro = standalone.start(small, guilty, flags)
    local case = examine(whole, small, flags)
    add_findings(summary, graph, case)
    summary.repro, summary.kernels, summary.earlier = repro, write_kernels(small, guilty, flags), earlier
    summary.verified, summary.check = finish_repro()
    if summary.verified == nil then
        verify_saved_graph(summary, flags)
    end
    local count = has_own_data and core.count_own_data(small) or 0
    summary.own_data, summary.privacy = count, count > 0 and DATA_WARNING:format(count, count > 1 and "s" or "") or nil
    case.check, case.needs, case.flaky = summary.check, summary.needs, summary.flaky
    case = page.publish(case)
    summary.report = add_file(flags, "report.md", markdown_of(case))
    summary.page = add_file(flags, "report.html", page.render(case))
    summary.seconds = tg.clock() - started
    return summary
end
