-- What is left of a program's finding that no graph shows: its own code, and the graph of the call.
local core = require "tg.core"
local files = require "tg.files"
local privacy = require "tg.report.privacy"

local excerpt = {}

local CODE_WARNING = "Before you post it: the repro holds %d line%s of your own code."

---@class tg.Excerpt
---@field check string how the repro fared, or why there is none
---@field text string? of the repro
---@field code string? the user's part of that
---@field verified boolean?
---@field lines integer?
---@field lines_before integer?
---@field trials integer?

---@param made tg.Excerpt
---@param path string
---@param graph tg.Graph? of the failing call
---@return table summary
function excerpt.write(made, path, graph)
    local summary = { check = made.check, verified = made.verified or false, trials = made.trials }
    summary.ops_before = graph and #graph:ops()
    if made.text then
        files.write(path, made.text)
        summary.repro, summary.lines, summary.lines_before = path, made.lines, made.lines_before
        summary.privacy = CODE_WARNING:format(made.lines, made.lines > 1 and "s" or "")
    end
    return summary
end

---Nothing has shown which of the user's data the failure needs, so a report gets none of it.
---@param graph tg.Graph
---@return tg.Graph? nil if the graph cannot do without its data
function excerpt.without_data(graph)
    local inputs = {}
    for _, input in ipairs(graph:inputs()) do
        inputs[input.name] = not input.is_scalar and { fill = 0 } or nil
    end
    local is_made, blank = pcall(graph.edit, privacy.graph(graph), { inputs = inputs })
    return is_made and blank and core.count_own_data(blank) == 0 and blank or nil
end

return excerpt
