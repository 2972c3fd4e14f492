-- Plain Lua values as text, and back.
local literal = {}

local MOST_DEPTH = 8

---Equal values give equal texts. What is not plain data, such as a node, becomes its `tostring`.
---@param value any
---@param depth integer?
---@return string
function literal.of(value, depth)
    local kind = type(value)
    if kind == "nil" or kind == "boolean" or kind == "number" then
        return ("%q"):format(value)
    elseif kind ~= "table" or depth == MOST_DEPTH then
        return ("%q"):format(tostring(value))
    end
    local fields, deeper = {}, (depth or 0) + 1
    for key, field in pairs(value) do
        fields[#fields + 1] = ("[%s]=%s"):format(literal.of(key, deeper), literal.of(field, deeper))
    end
    table.sort(fields)
    return "{" .. table.concat(fields, ",") .. "}"
end

---@param text string from literal.of
---@return any
function literal.read(text)
    return assert(load("return " .. text, "=literal", "t", {}))()
end

return literal
