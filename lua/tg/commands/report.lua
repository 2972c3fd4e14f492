-- The `report` command: a page on a graph as it is, with no reduction.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local files = require "tg.files"
local folder = require "tg.report.folder"
local page = require "tg.report.page"
local privacy = require "tg.report.privacy"
local wording = require "tg.report.wording"

local DATA_WARNING = "Before you post it: the page shows 1 wrong element, computed from your data, and a map of all."

---@class tg.ReportFlags: tg.SideFlags
---@field first table the verdict, as tg.diff gives it
---@field blame table? the bisection of a program whose failure no graph shows
---@field site string? in a program, the place of the finding in words
---@field is_of_program boolean
---@field page string? the user's choice
---@field input string?
---@field versions string

---@param graph tg.Graph? as the user gave it, or as the program ran it
---@param flags tg.ReportFlags
---@param shown tg.Graph? that shows the failure
---@return table summary
return function(graph, flags, shown)
    local first, path, whole = flags.first, flags.page or "report.html", graph and privacy.graph(graph)
    shown = shown and privacy.graph(shown)
    core.check_output(path)
    local earlier = not flags.page and folder.claim_page(path, page.HEAD) or nil
    local has_fault = failure.is_one(first, { strict = true })
    local blame = flags.blame or has_fault and failure.blame(shown, failure.sides_of(flags, { worded = true })) or first
    local workaround = wording.workaround(shown, blame, failure.sides_of(flags))
    local case = { graph = whole, first = first, blame = blame, heat = first.heat, workaround = workaround }
    case.input, case.versions, case.site = flags.input, flags.versions, flags.site
    case.shown = (has_fault or not flags.is_of_program) and shown or nil
    files.write(path, page.render(page.publish(case)))
    local warning = has_fault and blame.worst and core.count_own_data(whole or shown) > 0 and DATA_WARNING or nil
    local summary = { node = first.node, page = path, workaround = workaround, earlier = earlier, privacy = warning }
    summary.site = flags.site
    return summary
end
