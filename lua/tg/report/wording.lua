-- What the reports say of a failure and its cause.
local core = require "tg.core"
local files = require "tg.files"

local wording = {}

---@param number any
---@return string
local function shown(number)
    return type(number) == "table" and ("complex(%s, %s)"):format(number[1], number[2]) or tostring(number)
end

---@param result table of tg.diff
---@return string
function wording.title(result)
    local what = ({ bug = "wrong result", precision = "skipped rounding", crash = result.cause })[result.verdict]
    return ("%s: %s"):format(result.on, what and what .. " in " .. (result.op or "a graph") or "no bug found")
end

---@param result table of tg.diff
---@return string
function wording.failure(result)
    local node, kernel = result.node and " at " .. result.node, result.kernel and " in " .. result.kernel
    local worst, detail = result.worst or {}, result.cause
    if worst.index then
        local element = ("%s[%s]"):format(worst.value, table.concat(worst.index, ", "))
        detail = ("%s is %s, and should be %s"):format(element, shown(worst.got), shown(worst.expected))
    end
    detail = detail or worst.mismatch or result.note or "the same bits as the reference"
    return ("%s on %s%s: %s"):format(result.verdict, result.on, (node or "") .. (kernel or ""), detail)
end

---@param blame table of tg.bisect
---@return string?
function wording.culprits(blame)
    local texts = {}
    for i, culprit in ipairs { blame.pass and blame or nil, table.unpack(blame.together_with or {}) } do
        texts[i] = culprit.pass .. (culprit.rule and ": " .. culprit.rule or "")
    end
    return #texts > 0 and table.concat(texts, ", together with ") or nil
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
