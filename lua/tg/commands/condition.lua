-- A breakpoint's condition. It sees the fields of the rewrite or the stop as variables, and its source node as `node`.
local tg = require "tg"

---@param graph tg.Graph
---@param request {code: string, rewrite: table?} without a rewrite, only the syntax is checked
---@return {holds: boolean}
return function(graph, request)
    local rewrite = request.rewrite or {}
    local node = graph and rewrite.node and graph:node(rewrite.node)
    local names = { tg = tg, graph = graph, rewrite = rewrite, node = node }
    local scope = setmetatable(names, {
        __index = function(_, name)
            local known = rewrite[name] or _G[name]
            if known == nil and name ~= "node" then
                error(("there is no variable '%s'; a name or a dtype needs quotes"):format(name), 2)
            end
            return known
        end,
    })
    local condition, why = load("return " .. request.code, "=the condition", "t", scope)
    if not condition then
        error(why, 0)
    end
    return { holds = request.rewrite and condition() and true or false }
end
