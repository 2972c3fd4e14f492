-- The web page of a comparison of two runs.
local core = require "tg.core"
local html = require "tg.report.html"
local report_page = require "tg.report.page"
local wording = require "tg.runs.wording"

local page = {}

local WIDTH, HEIGHT, LEFT, EDGE, FOOT = 900, 240, 64, 14, 22
local MOST_LABELS = 10

---@param share number from 0 to 1
---@return string
local function y_of(share)
    return ("%.1f"):format(EDGE + (HEIGHT - EDGE - FOOT) * (1 - share))
end

---@return tg.Content
local function axis()
    local lines = {}
    for power = -10, 0, 2 do
        local y = y_of(wording.height(10.0 ^ power))
        local label = html.text { x = LEFT - 6, y = y + 4, power == -10 and "≤1e-10" or "1e" .. power }
        lines[#lines + 1] = { html.line { x1 = LEFT, x2 = WIDTH, y1 = y, y2 = y }, label }
    end
    return lines
end

---@param row tg.runs.Growth
---@return string
local function size_of(row)
    return row.differing == 0 and "the same bits" or ("%.1e"):format(row.distance)
end

---@param rows tg.runs.Growth[]
---@param named table the row that is named
---@return tg.Content
local function steps_chart(rows, named)
    local marks = {}
    for i, row in ipairs(rows) do
        local x = LEFT + (WIDTH - LEFT) * (i - 0.5) / #rows
        local about = html.title { ("step %s: %s"):format(row.name, size_of(row)) }
        local class = row.name == named.name and named.class or row.differing == 0 and "input" or "unseen"
        local circle = { cx = ("%.1f"):format(x), cy = y_of(wording.height(row.distance)), class = class, about }
        circle.r = row.name == named.name and 6 or #rows > 100 and 2 or 3.5
        local is_labelled = (i - 1) % math.ceil(#rows / MOST_LABELS) == 0
        local label = is_labelled and html.text { x = ("%.1f"):format(x + 3 * #row.name), y = HEIGHT - 2, row.name }
        marks[i] = { html.circle(circle), label }
    end
    return html.svg { class = "chart", viewBox = ("0 0 %d %d"):format(WIDTH, HEIGHT), axis(), marks }
end

---@param cell fun(content: tg.Content): tg.Markup
---@param contents tg.Content[]
---@return tg.Markup
local function row_of(cell, contents)
    for i, content in ipairs(contents) do
        contents[i] = cell { content }
    end
    return html.tr(contents)
end

---@param rows tg.runs.Growth[]
---@param named table
---@return tg.Content
local function layers_table(rows, named)
    local lines = { row_of(html.th, { "Layer", "Pass", "Differing", "Distance" }) }
    for _, row in ipairs(rows) do
        local is_named = row.name == named.name and row.phase == named.phase
        local width = ("width: %.0fpx"):format(300 * wording.height(row.distance))
        local bar = html.i { class = is_named and named.class or "unseen", style = width }
        local count = ("%d of %d"):format(row.differing, row.compared)
        lines[#lines + 1] = row_of(html.td, { row.name, row.phase, count, { bar, size_of(row) } })
    end
    return html.table { class = "layers", lines }
end

---@param lines string[]
---@return tg.Content
local function paragraphs(lines)
    local parts = {}
    for i, line in ipairs(lines) do
        parts[i] = html.p { line }
    end
    return parts
end

---@param result table
---@param point table
---@return tg.Content
local function growth(result, point)
    local class = point.verdict == "noise" and "right" or "wrong"
    local layer = { name = point.layer or point.source, phase = point.phase, class = class }
    return {
        html.section {
            id = "steps",
            html.h2 { "Through the steps" },
            steps_chart(result.growth.steps, { name = tostring(point.step), class = class }),
            html.p { class = "legend", "A point is the median relative distance of the values that differ in a step." },
        },
        html.section {
            id = "layers",
            html.h2 { ("Through the layers, in step %d"):format(point.step) },
            layers_table(result.growth.layers, layer),
        },
    }
end

---@param result table that has been through tg.report.privacy
---@param version string
---@return string
function page.render(result, version)
    local point, title, unchecked = result.finding or result.first_difference, wording.headline(result), {}
    local explanation = point and wording.explanation(point) or {}
    for i, part in ipairs(result.unchecked) do
        unchecked[i] = html.li { part.what, ": ", part.why }
    end
    local body = html.body {
        html.h1 { html.span { class = "verdict " .. result.verdict, result.verdict }, title },
        point and html.pre { table.remove(explanation, 1) } or false,
        paragraphs(explanation),
        paragraphs(wording.remarks(result)),
        #unchecked > 0 and html.section { id = "unchecked", html.h2 { "Not checked" }, html.ul { unchecked } },
        point and result.growth and growth(result, point) or false,
        html.footer { result.on, " against ", result.against, "; tgdb ", version },
    }
    local head = { html.title { title }, html.style { { markup = core.page_style } } }
    return report_page.HEAD .. html.render { head, body } .. "\n"
end

return page
