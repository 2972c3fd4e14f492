-- Whole files, and their names in a shell.
local core = require "tg.core"

local files = {
    ---Replaces the file only once the new one is complete.
    ---@type fun(path: string, text: string)
    write = core.write_file,
}

---@param path string
---@return string
function files.read(path)
    local file <close> = assert(io.open(path))
    return file:read "a"
end

---@param word string
---@return string
function files.quoted(word)
    return "'" .. word:gsub("'", "'\\''") .. "'"
end

return files
