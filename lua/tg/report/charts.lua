-- The report's charts of errors. Both show an error in units of its bound, so above 1 is wrong.
local html = require "tg.report.html"

local charts = {}

local WIDTH, HEIGHT, LEFT, EDGE = 900, 240, 64, 14
local LOWEST_POWER, HIGHEST_POWER = -4, 8
local MAP_WIDTH, MAP_HEIGHT, LARGEST_CELL = 896, 256, 28

---@param measure table of a diff's profile
---@return boolean
function charts.is_wrong(measure)
    return measure.mismatch ~= nil or (measure.wrong or 0) > 0
end

---@param measure table
---@return number power of ten
local function power_of(measure)
    local ratio = measure.mismatch and math.huge or (measure.error or 0) > 0 and measure.error / measure.bound or 0
    return math.max(LOWEST_POWER, math.min(HIGHEST_POWER, ratio == ratio and math.log(ratio, 10) or LOWEST_POWER))
end

---@param power number
---@return number
local function height_of(power)
    return EDGE + (HEIGHT - 2 * EDGE) * (HIGHEST_POWER - power) / (HIGHEST_POWER - LOWEST_POWER)
end

---@return tg.Content
local function axis()
    local lines = {}
    for power = LOWEST_POWER, HIGHEST_POWER, 2 do
        local y, sign = height_of(power), power == LOWEST_POWER and "≤" or power == HIGHEST_POWER and "≥" or ""
        lines[#lines + 1] = {
            html.line { x1 = LEFT, x2 = WIDTH, y1 = y, y2 = y, class = power == 0 and "bound" },
            html.text { x = LEFT - 6, y = y + 4, power == 0 and "bound" or ("%s1e%d"):format(sign, power) },
        }
    end
    return lines
end

---@param profile table[]
---@return tg.Markup
function charts.along_the_graph(profile)
    local points = {}
    for i, measure in ipairs(profile) do
        local is_wrong = charts.is_wrong(measure)
        local about = measure.mismatch or ("about 1e%.0f times the bound"):format(power_of(measure))
        points[i] = html.a {
            href = "#node-" .. measure.value,
            html.circle {
                cx = ("%.1f"):format(LEFT + (WIDTH - LEFT) * (i - 0.5) / #profile),
                cy = ("%.1f"):format(height_of(power_of(measure))),
                r = is_wrong and 5 or #profile > 100 and 2 or 3.5,
                class = is_wrong and "wrong" or "right",
                html.title { measure.value, ": ", about },
            },
        }
    end
    return html.svg { class = "chart", viewBox = ("0 0 %d %d"):format(WIDTH, HEIGHT), axis(), points }
end

---@param ratio number
---@return integer level 0 within the bound, and then one for each factor of 100, up to 4
local function level_of(ratio)
    return ratio <= 1 and 0 or ratio < 1e6 and 1 + math.floor(math.log(ratio, 100)) or 4
end

---@param heat table of a diff
---@return tg.Content
function charts.heat_map(heat)
    local wide = math.min(LARGEST_CELL, MAP_WIDTH // heat.columns)
    local high = math.min(LARGEST_CELL, MAP_HEIGHT // heat.rows)
    local squares, layers = { [0] = {}, {}, {}, {}, {} }, {}
    for i, ratio in ipairs(heat.cells) do
        local x, y = (i - 1) % heat.columns * wide, (i - 1) // heat.columns * high
        table.insert(squares[level_of(ratio)], ("M%d %dh%dv%dh-%dz"):format(x, y, wide, high, wide))
    end
    local legend = {}
    for level, words in ipairs { "within the bound", "up to 100 times it", "up to 1e4", "up to 1e6", "more" } do
        layers[level] = html.path { class = "level" .. level - 1, d = table.concat(squares[level - 1]) }
        legend[level] = html.span { html.i { class = "level" .. level - 1 }, words }
    end
    local width, height = heat.columns * wide, heat.rows * high
    return {
        html.svg { class = "heat", width = width, viewBox = ("0 0 %d %d"):format(width, height), layers },
        html.p { class = "legend", legend },
    }
end

return charts
