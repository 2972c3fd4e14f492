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
---@field page string? the user's choice
---@field input string?
---@field versions string

---@param graph tg.Graph
---@param flags tg.ReportFlags
---@return table summary
return function(graph, flags)
    local first, path, whole = flags.first, flags.page or "report.html", privacy.graph(graph)
    core.check_output(path)
    local earlier = not flags.page and folder.claim_page(path, page.HEAD) or nil
    local has_fault = failure.is_one(first, { strict = true })
    local blame = has_fault and failure.blame(whole, failure.sides_of(flags, { worded = true })) or first
    local workaround = wording.workaround(whole, blame, failure.sides_of(flags))
    local case = { graph = whole, first = first, blame = blame, heat = first.heat, workaround = workaround }
    case.input, case.versions = flags.input, flags.versions
    files.write(path, page.render(page.publish(case)))
    local warning = has_fault and blame.worst and core.count_own_data(whole) > 0 and DATA_WARNING or nil
    return { node = first.node, page = path, workaround = workaround, earlier = earlier, privacy = warning }
end
