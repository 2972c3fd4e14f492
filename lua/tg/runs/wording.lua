-- A comparison of two runs in words, for the terminal and the page.
local wording = {}

local BARS, MOST_ROWS, BAR_WIDTH = "█", 12, 24
local LOWEST_POWER = -10

---@param point table of the result
---@return string
local function place_of(point)
    local parts = { ("%s in step %d"):format(point.op, point.step) }
    parts[#parts + 1] = point.source and "at " .. point.source
    parts[#parts + 1] = point.layer and "in layer " .. point.layer
    parts[#parts + 1] = point.phase == "backward" and "in the backward pass" or nil
    parts[#parts + 1] = point.process and "in process " .. point.process
    return table.concat(parts, ", ")
end

local MEANINGS = {
    rounding = "Its operands were the same, and the results are within rounding of each other.",
    wrong = "The judge has found it wrong in SIDE, on the operands that it got there.",
    unexplained = "Its operands were the same, and rounding does not explain the results.",
    inputs = "The inputs already differed: no op of the program had computed this tensor.",
    random = "The runs drew other random numbers. Give both one seed.",
    arguments = "The program gives this op other numbers in the two runs.",
    operands = "The program gives this op other tensors, or other parts of them, in the two runs.",
    program = "Only SIDE computes this.",
    batch = "This op makes a row depend on the size of its batch, or on the other rows, by more than rounding.",
    jump = "The difference grows here far more than its operands explain.",
}

---@param point table
---@return string[]
function wording.explanation(point)
    local meaning = MEANINGS[point.cause]:gsub("SIDE", { SIDE = point.side == "both" and "both runs" or point.side })
    local lines = { point.code, meaning }
    if point.instead then
        lines[#lines + 1] = ("The other run has %s."):format(place_of(point.instead))
    end
    if point.distance and (point.allowed or 0) > 0 then
        local later = point.seen and ("At %s, the"):format(place_of(point.seen)) or "The"
        local sizes = "%s runs are %.1e apart, where rounding%s would give about %.0e."
        lines[#lines + 1] = sizes:format(later, point.distance, point.is_later and " and drift" or "", point.allowed)
    end
    lines[#lines + 1] = point.kernel and ("It is computed by the kernel %s."):format(point.kernel)
    lines[#lines + 1] = point.advice
    return lines
end

---@param result table
---@return string
function wording.headline(result)
    local finding, first = result.finding, result.first_difference
    if finding and finding.cause == "wrong" then
        local subject = finding.side == "both" and "both runs are" or finding.side .. " is"
        return ("%s wrong at %s"):format(subject, place_of(finding))
    elseif finding then
        return "the runs part at " .. place_of(finding)
    elseif result.own_finding then
        return result.own_finding
    elseif first then
        return "the bits part at " .. place_of(first)
    end
    local same = ("%s and %s have the same bits"):format(result.on, result.against)
    return result.verdict == "exact" and same or "no difference was found, but not everything was compared"
end

---@param result table
---@return string[] what follows the explanation
function wording.remarks(result)
    local lines, first, finding, checked = {}, result.first_difference, result.finding, result.checked
    if finding and first and first.cause == "rounding" and first.verdict == "noise" then
        lines[1] = ("The bits first part at %s, within rounding."):format(place_of(first))
    end
    local counts = "%d values were compared, in %d step%s."
    lines[#lines + 1] = counts:format(checked.values, checked.steps, checked.steps == 1 and "" or "s")
    if checked.mixed > 0 then
        lines[#lines + 1] = ("%d more combine the rows of the batch, so they have to differ."):format(checked.mixed)
    end
    return lines
end

---@param distance number
---@return number from 0 to 1, on a scale of powers of ten
function wording.height(distance)
    return distance > 0 and math.max(0, math.min(1, 1 - math.log(distance, 10) / LOWEST_POWER)) or 0
end

---The rows around the first that differs, and then evenly spaced ones.
---@param rows tg.runs.Growth[]
---@param kept string? the name of one that must be among them
---@return tg.runs.Growth[]
local function few_of(rows, kept)
    local first = 1
    while rows[first + 1] and rows[first + 1].differing == 0 and rows[first].differing == 0 do
        first = first + 1
    end
    local few, gap = {}, math.max((#rows - first) // (MOST_ROWS - 3), 0) + 1
    for i = first, #rows do
        local is_kept = rows[i].name == kept or (rows[i + 1] or {}).name == kept
        few[#few + 1] = (i <= first + 1 or i == #rows or (i - first) % gap == 0 or is_kept) and rows[i] or nil
    end
    return few
end

---@param lines string[]
---@param title string
---@param rows tg.runs.Growth[]
---@param kept string?
local function add_chart(lines, title, rows, kept)
    local names, width = {}, 0
    rows = few_of(rows, kept)
    for i, row in ipairs(rows) do
        names[i] = row.phase and row.phase ~= "forward" and ("%s (%s)"):format(row.name, row.phase) or row.name
        width = math.max(width, #names[i])
    end
    lines[#lines + 1] = #rows > 1 and title or nil
    for i, row in ipairs(#rows > 1 and rows or {}) do
        local bar = BARS:rep(math.ceil(wording.height(row.distance) * BAR_WIDTH))
        local size = row.differing == 0 and "the same" or ("%.1e %s"):format(row.distance, bar)
        lines[#lines + 1] = ("  %s%s  %s"):format(names[i], (" "):rep(width - #names[i]), size)
    end
end

---@param result table
---@return string
function wording.for_terminal(result)
    local point = result.finding or result.first_difference
    local lines = point and wording.explanation(point) or {}
    table.move(wording.remarks(result), 1, 3, #lines + 1, lines)
    if point and result.growth then
        add_chart(lines, ("By layer, in step %d:"):format(point.step), result.growth.layers, point.layer)
        add_chart(lines, "By step:", result.growth.steps, tostring(point.step))
    end
    for _, part in ipairs(result.unchecked) do
        lines[#lines + 1] = ("not checked: %s: %s"):format(part.what, part.why)
    end
    lines[#lines + 1] = result.page and "wrote " .. result.page
    lines[#lines + 1] = result.earlier and "The earlier report is now " .. result.earlier
    table.insert(lines, 1, wording.headline(result))
    for i, line in ipairs(lines) do
        lines[i] = tostring(line):gsub("\n", " ")
    end
    return table.concat(lines, "\n  ")
end

return wording
