-- A graph as a row for each node in program order, with its edges in lanes beside them. That takes
-- linear time and room, and stays legible at any size.
local html = require "tg.report.html"
local privacy = require "tg.report.privacy"

local ROW, LANE, MARGIN, MOST_LANES = 22, 12, 10, 40

---An input stands just before its first reader, so that it holds no lane until then.
---@param graph tg.Graph
---@return tg.Node[] rows
---@return table<tg.Node, integer> row_of each value
local function rows_of(graph)
    local rows, row_of = {}, {}
    local function add(node)
        if not row_of[node] then
            for _, operand in ipairs(node.operands) do
                add(operand)
            end
            rows[#rows + 1] = node
            for _, result in ipairs(node.results) do
                row_of[result] = #rows
            end
        end
    end
    for _, list in ipairs { graph:ops(), graph:inputs() } do
        for _, node in ipairs(list) do
            add(node)
        end
    end
    return rows, row_of
end

---A row takes the first free lane, and holds it down to its last reader.
---@param rows tg.Node[]
---@param row_of table<tg.Node, integer>
---@return integer[] lanes by row
local function lanes_of(rows, row_of)
    local last_reader, held_until, lanes = {}, {}, {}
    for row, node in ipairs(rows) do
        for _, operand in ipairs(node.operands) do
            last_reader[row_of[operand]] = row
        end
    end
    for row in ipairs(rows) do
        local lane = 1
        while lane < MOST_LANES and (held_until[lane] or 0) > row do
            lane = lane + 1
        end
        lanes[row], held_until[lane] = lane, last_reader[row]
    end
    return lanes
end

---@param rows tg.Node[]
---@param row_of table<tg.Node, integer>
---@param class_of fun(node: tg.Node): string
---@return tg.Markup
local function edges_of(rows, row_of, class_of)
    local lanes, edges, dots, widest = lanes_of(rows, row_of), {}, {}, 1
    local function place_of(row)
        return MARGIN + (lanes[row] - 1) * LANE, row * ROW - ROW // 2
    end
    for row, node in ipairs(rows) do
        local x, y = place_of(row)
        for _, operand in ipairs(node.operands) do
            local from_x, from_y = place_of(row_of[operand])
            edges[#edges + 1] = ("M%d %dV%dQ%d %d %d %d"):format(from_x, from_y, y - ROW // 2, from_x, y, x, y)
        end
        dots[row], widest = html.circle { cx = x, cy = y, r = 4, class = class_of(node) }, math.max(widest, x)
    end
    return html.svg { width = widest + MARGIN, height = #rows * ROW, html.path { d = table.concat(edges) }, dots }
end

---A node's row has the id node-NAME.
---@param graph tg.Graph
---@param first_wrong string? a name
---@param states table<string, "right"|"wrong"> by name, of the values that were seen
---@return tg.Markup
return function(graph, first_wrong, states)
    local rows, row_of = rows_of(graph)
    local marked = first_wrong and graph:node(first_wrong) and rows[row_of[graph:node(first_wrong)]]
    local function class_of(node)
        return node == marked and "wrong first" or states[node.name] or (node.op == "input" and "input" or "unseen")
    end
    local lines = {}
    for row, node in ipairs(rows) do
        local label = node == marked and html.b { "first wrong" }
        lines[row] = html.div { id = "node-" .. node.name, class = class_of(node), label, privacy.outline(node) }
    end
    return html.div { class = "graph", tabindex = 0, edges_of(rows, row_of, class_of), html.div { lines } }
end
