-- Makes room for a report: an earlier one is moved aside whole, and no other file is touched.
local core = require "tg.core"
local files = require "tg.files"

local folder = {}

---Names the files that a report may have, a line for each.
local MANIFEST = ".tgdb-report"
local DATA_FILE = "^repro%.[%w.-]-" .. ("%x"):rep(12) .. "%.%a+$"
local USUAL_FILES = "repro.tg repro.passing.tg repro.other-1.tg repro.other-2.tg repro.other-3.tg report.md report.html"

---Release 1.0 wrote no manifest, but its report.md names its repro.
---@param path string
---@param present table<string, boolean>
---@return string? names with spaces between
local function earlier_names(path, present)
    if present[MANIFEST] then
        return files.read(path .. "/" .. MANIFEST) .. " " .. MANIFEST
    end
    local text = present["report.md"] and files.read(path .. "/report.md") or ""
    local suffix = text:match "repro(%.%a+) needs only" or text:match "repro(%.%a+) has it in" or ".tg"
    return text:find "\n## Versions\n\ntgdb " and ("%s repro%s kernels%s"):format(USUAL_FILES, suffix, suffix) or nil
end

---@param path string
---@param present table<string, boolean>
---@return table<string, boolean> by name
local function earlier_files(path, present)
    local names, found = earlier_names(path, present), {}
    for name in (names or ""):gmatch "%S+" do
        found[name] = present[name]
    end
    for name in pairs(names and present or {}) do
        found[name] = found[name] or name:find(DATA_FILE) and true
    end
    return found
end

---@param stem string
---@param suffix string
---@return string path the first of STEM.1SUFFIX, STEM.2SUFFIX and so on that is free
local function free_path(stem, suffix)
    local number = 1
    while core.real_path(("%s.%d%s"):format(stem, number, suffix)) do
        number = number + 1
    end
    return ("%s.%d%s"):format(stem, number, suffix)
end

---Beside the folder, so that it is not posted with it; but within the working folder, or a mount.
---@param path string
---@param names table<string, boolean>
---@return string destination
local function move_aside(path, names)
    local function move_to(destination)
        core.make_folders(destination)
        for name in pairs(names) do
            assert(os.rename(path .. "/" .. name, destination .. "/" .. name))
            names[name] = nil
        end
    end
    local beside = free_path(path:gsub("/+$", ""), "")
    local is_working_folder = core.real_path(path) == core.real_path "." or path:find "%./*$"
    if not is_working_folder and pcall(move_to, beside) then
        return beside
    end
    os.remove(beside)
    local within = free_path(path .. "/tgdb-report", "")
    move_to(within)
    return within
end

---Raises, with nothing changed, if a file is in the way.
---@param path string
---@param own_names string of the files that this report has besides the usual ones, with spaces between
---@return string? earlier where an earlier report now is
function folder.claim(path, own_names)
    local names, present = USUAL_FILES .. " " .. own_names, core.list_folder(path)
    local earlier = earlier_files(path, present)
    for name in pairs(earlier) do
        core.check_output(path .. "/" .. name)
    end
    for name in names:gmatch "%S+" do
        core.check_output(path .. "/" .. name)
        if present[name] and not earlier[name] then
            error(("%s/%s is not tgdb's, so it is never overwritten; choose another -o"):format(path, name), 0)
        end
    end
    local moved = next(earlier) and move_aside(path, earlier)
    core.make_folders(path)
    files.write(path .. "/" .. MANIFEST, ((names .. " "):gsub(" +", "\n")))
    return moved
end

---The same for a page on its own.
---@param path string
---@param opening string that each of tgdb's pages starts with
---@return string? earlier
function folder.claim_page(path, opening)
    if not core.real_path(path) then
        return nil
    elseif files.read(path):sub(1, #opening) ~= opening then
        error(path .. " is not tgdb's, so it is never overwritten; choose another name with -o", 0)
    end
    local earlier = free_path(path:gsub("%.html$", ""), ".html")
    assert(os.rename(path, earlier))
    return earlier
end

return folder
