-- The `diagnose` command: judges, reduces and bisects, and writes what a bug report needs.
local core = require "tg.core"
local excerpt = require "tg.report.excerpt"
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
local SETUP_NOTE = "repro.tg needs what the program added to the compiler: `tgdb diff repro.tg --load-python setup.py`."
local SETUP_WARNING = "Before you post it: setup.py and repro.py hold the code that you added to the compiler."
local CALL_NOTE = "call.tg is the graph of the failing call, with zeros for its data. `reduce` saves the real data."

---@class tg.DiagnoseFlags: tg.ReduceFlags
---@field folder string
---@field blame table? the bisection of a program whose failure no graph shows
---@field python string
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
---@param graph tg.Graph? as the user gave it
---@param case tg.Case
local function add_findings(summary, graph, case)
    for _, result in ipairs { case.first, case.blame } do
        for key, value in pairs(result) do
            summary[key] = summary[key] or value
        end
    end
    summary.profile, summary.heat = nil, nil
    local node = graph and case.first.node and graph:node(case.first.node)
    summary.origin, summary.listing = node and node.origin, case.repro and tostring(case.repro) or case.code
    summary.title, summary.workaround = wording.title(case), case.workaround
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
    return case
end

---@param graph tg.Graph
---@param flags tg.DiagnoseFlags
---@param shown tg.Graph that shows the failure
---@return table summary
---@return tg.Case
local function diagnose_graph(graph, flags, shown)
    local guilty, whole = failure.guilty_side(flags.first), privacy.graph(graph)
    local has_own_data = core.count_own_data(whole) > 0
    local names = { standalone.file(guilty) or "", kernels_file(guilty) or "", flags.setup and "setup.py" }
    local earlier = folder.claim(flags.folder, table.concat(names, " "))
    flags.setup_file = flags.folder .. "/setup.py"
    function flags.may_keep(other) -- which is not reduced
        return not has_own_data or core.count_own_data(other) == 0
    end
    local summary, small = reduce_command(whole, flags, shown == graph and whole or privacy.graph(shown))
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
    if summary.setup then
        summary.check = summary.check .. "\n" .. SETUP_NOTE
        summary.privacy = (summary.privacy and summary.privacy .. "\n" or "") .. SETUP_WARNING
    end
    return summary, case
end

---The report shows no value that comes from the user's data, and the repro's check tells the symptom.
---@param graph tg.Graph? of the failing call
---@param flags tg.DiagnoseFlags
---@return table summary
---@return tg.Case
local function diagnose_excerpt(graph, flags)
    local earlier, blame = folder.claim(flags.folder, "repro.py call.tg"), flags.blame
    local summary = excerpt.write(flags.excerpt, flags.folder .. "/repro.py", graph)
    local case = { graph = graph and privacy.graph(graph), first = flags.first, blame = blame }
    case.code, case.workaround = flags.excerpt.code, blame.setting
    add_findings(summary, graph, case)
    summary.earlier, summary.site, summary.own_data = earlier, flags.site, 0
    if graph and core.count_own_data(graph) > 0 and blame.worst then
        blame.failure = blame.failure:match "[^\n]*"
    end
    local blank = graph and excerpt.without_data(graph)
    if blank then
        summary.saved_call = flags.folder .. "/call.tg"
        summary.check = summary.check .. "\n" .. CALL_NOTE
        blank:save(summary.saved_call)
    end
    return summary, case
end

---@param graph tg.Graph? as the user gave it, or as the program ran it
---@param flags tg.DiagnoseFlags
---@param shown tg.Graph? that shows the failure
---@return table summary
return function(graph, flags, shown)
    local started = tg.clock()
    local summary, case = (shown and diagnose_graph or diagnose_excerpt)(graph or shown, flags, shown)
    case.check, case.needs, case.flaky = summary.check, summary.needs or {}, summary.flaky
    case.input, case.versions, case.site = flags.input, flags.versions, flags.site
    case = page.publish(case)
    summary.report = add_file(flags, "report.md", markdown_of(case))
    summary.page = add_file(flags, "report.html", page.render(case))
    summary.seconds = tg.clock() - started
    return summary
end
