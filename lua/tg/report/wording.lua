-- What only the reports say. The failure and its cause come in the terminal's words, from display.c.
local core = require "tg.core"
local failure = require "tg.reduce.failure"
local files = require "tg.files"

local wording = {}

local TITLES = {
    exact = "no bug found",
    noise = "no bug found",
    unsure = "cannot tell",
    bug = "wrong result",
    precision = "skipped rounding",
}

---@param case tg.Case
---@param quote (fun(text: string): string)? for the parts that are not tgdb's own words
---@return string
function wording.title(case, quote)
    quote = quote or tostring
    local result, blame = case.first, case.blame
    local who = blame.defined_at and ("your %s %s"):format(blame.pass, quote(blame.rule))
    local what = TITLES[result.verdict] or quote(result.cause)
    who = who or quote(result.pass or result.backend or failure.guilty_side(result))
    return ("%s: %s%s"):format(who, what, result.op and " in " .. quote(result.op) or "")
end

---@param result table of tg.diff
---@return string? lines
function wording.unchecked(result)
    local lines = {}
    for i, part in ipairs(result.unchecked or {}) do
        lines[i] = part.what .. ": " .. part.why
    end
    return lines[1] and table.concat(lines, "\n")
end

---@param case tg.Case
---@return string what the workaround was tried on
function wording.cure(case)
    return ("With this, the %s passes:"):format((case.repro or case.shown) and "repro" or "program's call")
end

---Python for a foreign compiler, and else a command of the prompt. Either has been tried.
---@param graph tg.Graph
---@param blame table of tg.bisect
---@param sides tg.DiffOptions
---@return string?
function wording.workaround(graph, blame, sides)
    local rule = blame.rewrite and files.quoted(blame.rule)
    if not rule or not pcall(core.ask, "disable " .. rule) then
        return blame.setting
    end
    local has_run, without = pcall(core.diff, graph, sides)
    core.ask("enable " .. rule)
    return has_run and (without.verdict == "exact" or without.verdict == "noise") and "disable " .. blame.rule or nil
end

return wording
