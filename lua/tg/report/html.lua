-- HTML in which every string is text, unless it is said to be markup.
local html = {}

---@class tg.Markup
---@field markup string

---@alias tg.Content string|number|false|tg.Markup|tg.Content[]

local entities = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param content tg.Content
---@return string
function html.render(content)
    if type(content) ~= "table" then
        return content and (tostring(content):gsub("[&<>\"']", entities):gsub("[\0-\8\11-\31]", "?")) or ""
    end
    local parts = { content.markup }
    for _, part in ipairs(content) do
        parts[#parts + 1] = html.render(part)
    end
    return table.concat(parts)
end

---`html.a { href = "#top", "text" }` is an element: its string keys are attributes, and the rest its content.
---Content that may be absent must be false, not nil.
return setmetatable(html, {
    __index = function(_, tag)
        return function(fields)
            local attributes = {}
            for name, value in pairs(fields) do
                if type(name) == "string" and value then
                    attributes[#attributes + 1] = (' %s="%s"'):format(name, html.render(value))
                end
            end
            table.sort(attributes)
            return { markup = ("<%s%s>%s</%s>"):format(tag, table.concat(attributes), html.render(fields), tag) }
        end
    end,
})
