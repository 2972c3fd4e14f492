-- The `report` command: a page on a graph as it is, with no reduction.
local failure = require "tg.reduce.failure"
local files = require "tg.files"
local page_of = require "tg.report.page"
local wording = require "tg.report.wording"

---@class tg.ReportFlags: tg.SideFlags
---@field first table the verdict, as tg.diff gives it
---@field page string
---@field input string?
---@field versions string

---@param graph tg.Graph
---@param flags tg.ReportFlags
---@return table summary
return function(graph, flags)
    local result = failure.blame(graph, failure.sides_of(flags))
    local workaround = wording.workaround(graph, result, failure.sides_of(flags))
    local case = { graph = graph, first = flags.first, repro = graph, blame = result, workaround = workaround }
    case.input, case.versions = flags.input, flags.versions
    files.write(flags.page, page_of(case))
    return { node = flags.first.node, page = flags.page, workaround = workaround }
end
