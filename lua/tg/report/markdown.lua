-- report.md. Whatever comes from a graph, a script or a compiler stands in code, where it is only text.
local wording = require "tg.report.wording"

---@param text string
---@param least integer
---@return string backticks more than any run of them in the text
local function fence_for(text, least)
    for run in text:gmatch "`+" do
        least = math.max(least, #run + 1)
    end
    return ("`"):rep(least)
end

---@param text string?
---@return string?
local function span(text)
    local fence = text and fence_for(text, 1)
    local margin = fence == "`" and "" or " "
    return text and text ~= "" and fence .. margin .. text:gsub("%c", " ") .. margin .. fence or nil
end

---@param text string?
---@param language string?
---@return string?
local function block(text, language)
    local lines = text and text:gsub("%s+$", ""):gsub("[\0-\8\11-\31\127]", "?")
    local fence = text and fence_for(text, 3)
    return text and lines ~= "" and ("%s%s\n%s\n%s"):format(fence, language or "", lines, fence) or nil
end

---@param case tg.Case
---@return string
return function(case)
    local parts, listing = { "# " .. wording.title(case, span) }, case.repro and tostring(case.repro)
    local function add(format, text)
        parts[#parts + 1] = text and format:format(text) or nil
    end
    add("%s", block(case.blame.failure))
    add("It is %s.", span(case.site))
    add("## Repro\n\n%s", block(listing) or block(case.code, "python") or "There is none.")
    add("%s", listing and listing:find("[...]", 1, true) and "Long data is left out here, and is in repro.tg.")
    add("%s", block(case.check))
    add("It is flaky, and shows in about %.0f%% of the runs.", case.flaky and 100 * case.flaky)
    add("## What it needs\n\n%s", block(table.concat(case.needs, "\n")))
    add("## Where it comes from\n\n%s", block(case.blame.guilty))
    add("Note: %s", span(case.blame.bisect_note))
    local workaround = "## Workaround\n\n" .. wording.cure(case) .. "\n\n%s"
    add(workaround, block(case.workaround, case.blame.setting and "python"))
    add("## Not checked\n\n%s", block(wording.unchecked(case.first)))
    add("## Versions\n\n%s", block(case.versions))
    return table.concat(parts, "\n\n") .. "\n"
end
