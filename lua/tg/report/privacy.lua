-- A report is made to be posted, so it names neither the user nor the places of their files.
local core = require "tg.core"

local privacy = {}

local NAME = "[%w_.~@+%%\128-\255-]"

---@param text string
---@return string pattern that matches just that text
local function literally(text)
    return (text:gsub("%p", "%%%0"))
end

---@param path string
---@return string its last name; or of an installed package's file, the part within the package
local function tail_of(path)
    return path:match ".*%-packages/(.+)" or path:match "([^/\\]+)[/\\]*$" or path
end

---The folders that are known go first, since only so can one tell where a name with a space ends.
---@param text string
---@return string
function privacy.without_paths(text)
    for _, folder in ipairs { core.real_path "." or "", os.getenv "HOME" or "", os.getenv "TMPDIR" or "" } do
        text = folder:find "^/.* " and text:gsub(literally(folder), "/folder") or text
    end
    text = (" " .. text):gsub("file://", " "):gsub("([\"'])(/" .. NAME .. "[^\n\"']*)%1", function(quote, path)
        return quote .. tail_of(path) .. quote
    end)
    for _, before in ipairs { "[%s\"'`(%[{=:,;|]", "%s%-%a" } do
        text = text:gsub(("(%s)[.~]*(/%s[^%%s\"'`:,;)%%]}]*)"):format(before, NAME), function(lead, path)
            return lead .. tail_of(path)
        end)
    end
    return text:sub(2)
end

local user_names = { core.user_name() or "", os.getenv "USER" or "", os.getenv "LOGNAME" or "" }

---@param text string
---@param kept table<string, boolean>? words that stay, even if one is the user's name too
---@return string
local function public(text, kept)
    text = text:find("/", 1, true) and privacy.without_paths(text) or text
    for _, name in ipairs(user_names) do
        if name ~= "" and not (kept and kept[name]) then
            text = text:gsub("%f[%w]" .. literally(name) .. "%f[%W]", "USER")
        end
    end
    return text
end

---@param path string
---@return string
function privacy.path(path)
    local leads_outside = path:find "^[/\\~]" or path:find "^%.%." or path:find "^%a:[/\\]"
    return public(leads_outside and tail_of(path) or path)
end

---@param graph tg.Graph
---@return table<string, boolean> names of its values and ops
local function names_in(graph)
    local names = {}
    for node in graph:nodes() do
        names[node.op] = true
        for _, result in ipairs(node.results) do
            names[result.name] = true
        end
    end
    return names
end

---@param fields table
---@param graph tg.Graph? whose values and ops keep their names
---@return table copy with every string in it made fit to post
function privacy.fields(fields, graph)
    local kept = graph and names_in(graph)
    local function copy_of(value)
        if type(value) ~= "table" then
            return type(value) == "string" and public(value, kept) or value
        end
        local copy = {}
        for key, field in pairs(value) do
            copy[key] = key == "file" and privacy.path(field) or copy_of(field)
        end
        return copy
    end
    return copy_of(fields)
end

---@param graph tg.Graph
---@return tg.Graph
function privacy.graph(graph)
    local renamed = {}
    return core.with_origins(graph, function(file)
        renamed[file] = renamed[file] or privacy.path(file)
        return renamed[file]
    end)
end

---@param node tg.Node
---@return string line of a listing, without data or literal arguments
function privacy.outline(node)
    local results, operands = {}, {}
    for i, result in ipairs(node.results) do
        results[i] = ("%s: %s[%s]"):format(result.name, result.dtype, table.concat(result.shape, ", "))
    end
    for i, operand in ipairs(node.operands) do
        operands[i] = operand.name
    end
    local call = ("%s = %s(%s)"):format(table.concat(results, ", "), node.op, table.concat(operands, ", "))
    return (node.op == "input" and "input " .. results[1] or call) .. (node.origin and "  @ " .. node.origin or "")
end

return privacy
