-- `diff` and `report` of two recordings.
local causes = require "tg.runs.causes"
local core = require "tg.core"
local coverage = require "tg.runs.coverage"
local files = require "tg.files"
local folder = require "tg.report.folder"
local log = require "tg.runs.log"
local page = require "tg.runs.page"
local privacy = require "tg.report.privacy"
local report_page = require "tg.report.page"
local wording = require "tg.runs.wording"

---@class tg.CompareFlags
---@field on table a recording's manifest, with its `path`
---@field against table
---@field draws boolean
---@field page string? the user's choice
---@field version string

local RANKS = { noise = 1, unsure = 2, bug = 3 }

---@param value tg.runs.Value
---@return table
local function where(value)
    local place = value.place
    local point = { op = place.op, step = value.step.step, source = place.source, phase = place.phase }
    point.layer, point.code = place.layer ~= "" and place.layer or nil, place.source and place.text or place.op
    point.op = place.kind == "input" and "an input" or place.kind == "unseen" and "a kernel's result" or place.op
    return point
end

---@param event tg.runs.Event
---@param flags tg.CompareFlags
---@return string?
local function advice_for(event, flags)
    local wrong, place = event.value.wrong, event.value.place
    if wrong then
        local path = (flags[event.side] or flags.on).path
        return wrong.graph and ("%s/%s has the op with its operands."):format(path, wrong.graph)
            or ("`tgdb diagnose %s` reduces it."):format(path)
    end
    local is_open = event.cause == "unexplained" or event.cause == "jump"
    if is_open and place.kind == "op" then
        return ("`record --at %d` tells which run is wrong."):format(event.value.step.step)
    end
    return is_open and "`tgdb check` holds a kernel against a reference." or nil
end

---@param event tg.runs.Event?
---@param flags tg.CompareFlags
---@return table?
local function point_of(event, flags)
    if not event then
        return nil
    end
    local point, seen = where(event.value), event.seen
    point.verdict, point.cause, point.advice = event.verdict, event.cause, advice_for(event, flags)
    point.side = flags[event.side] and flags[event.side].path or event.side
    point.distance, point.allowed, point.is_later = seen.distance, event.allowed, seen.inflow.differs or nil
    point.instead = event.instead and where(event.instead)
    point.seen = seen ~= event.value and seen ~= event.value.partner and where(seen) or nil
    point.kernel = event.value.wrong and event.value.wrong.kernel ~= "" and event.value.wrong.kernel or nil
    point.process = event.process ~= "main" and event.process or nil
    return point
end

---@param list table[]
---@param parts table[]?
---@param prefix string
local function add_all(list, parts, prefix)
    for _, part in ipairs(parts or {}) do
        list[#list + 1] = { what = prefix .. tostring(part.what), why = tostring(part.why) }
    end
end

---@param best tg.runs.Event?
---@param event tg.runs.Event?
---@param by_verdict boolean
---@return boolean
local function comes_before(best, event, by_verdict)
    if not event or not best then
        return event ~= nil
    elseif by_verdict and event.verdict ~= best.verdict then
        return RANKS[event.verdict] > RANKS[best.verdict]
    end
    local gap = best.value.step.turn - event.value.step.turn
    return gap > 0 or gap == 0 and best.value.place.kind ~= "op" and event.value.place.kind == "op" -- not a collective
end

---@param logs table<string, any>[]
---@return string[]
local function processes_in(logs)
    local names = {}
    for side, own in ipairs(logs) do
        for name in pairs(own) do
            names[#names + 1] = (side == 1 or not logs[1][name]) and name or nil
        end
    end
    table.sort(names)
    return names
end

---@param flags tg.CompareFlags
---@param result table gets the counts and what is unchecked
---@return tg.runs.Event? first
---@return tg.runs.Event? finding
local function compare_processes(flags, result)
    local logs, found, checked = { log.read_all(flags.on.path), log.read_all(flags.against.path) }, {}, result.checked
    for _, name in ipairs(processes_in(logs)) do
        local own, other = logs[1][name] or { values = {} }, logs[2][name] or { values = {} }
        local first, finding = causes.find(own.values, other.values)
        for kind, event in pairs { first = first, finding = finding } do
            event.process, event.values = name, own.values
            found[kind] = comes_before(found[kind], event, kind == "finding") and event or found[kind]
        end
        local compared, mixed = coverage.counts(own.values)
        checked.values, checked.mixed = checked.values + compared, checked.mixed + mixed
        checked.steps = math.max(checked.steps, #coverage.by_step(own.values))
        for side, one in ipairs { own, other } do
            local path = (side == 1 and flags.on or flags.against).path
            add_all(result.unchecked, one.unchecked, path .. ": ")
            add_all(result.unchecked, coverage.gaps(one.values, path), "")
        end
    end
    return found.first, found.finding
end

---@param run table a manifest
---@param result table
local function add_own_ruling(run, result)
    local ruling, cut_short = run.ruling or {}, { { what = "the rest of the program", why = "it was cut short" } }
    add_all(result.unchecked, run.left_out or cut_short, run.path .. ": ")
    if not result.finding and (ruling.verdict == "bug" or ruling.verdict == "crash") then
        result.verdict, result.side, result.source = ruling.verdict, run.path, ruling.source
        result.own_finding = ("%s has a finding of its own, which `tgdb diff %s` shows"):format(run.path, run.path)
    end
end

---@param flags tg.CompareFlags
---@return table
local function compare(flags)
    local result = { on = flags.on.path, against = flags.against.path, unchecked = {} }
    result.checked = { values = 0, mixed = 0, steps = 0 }
    local first, finding = compare_processes(flags, result)
    result.first_difference, result.finding = point_of(first, flags), point_of(finding, flags)
    local event, point = finding or first, result.finding or result.first_difference or {}
    for _, key in ipairs { "verdict", "cause", "op", "step", "source", "phase", "layer", "side", "distance" } do
        result[key] = point[key]
    end
    if event then
        local layers = coverage.by_layer(event.values, event.value.step)
        result.growth = { steps = coverage.by_step(event.values), layers = layers }
    end
    add_own_ruling(flags.on, result)
    add_own_ruling(flags.against, result)
    if result.checked.values == 0 then
        add_all(result.unchecked, { { what = "the runs", why = "they have no value in common" } }, "")
    end
    local is_partial = #result.unchecked > 0 and (result.verdict or "noise") == "noise"
    result.verdict = is_partial and "unsure" or result.verdict or "exact"
    return result
end

---@param flags tg.CompareFlags
---@return table summary
return function(_, flags)
    local result = compare(flags)
    if flags.draws then
        local path = flags.page or "report.html"
        core.check_output(path)
        local earlier = not flags.page and folder.claim_page(path, report_page.HEAD) or nil
        files.write(path, page.render(privacy.fields(result), flags.version))
        result.page, result.earlier = path, earlier
    end
    result.text = wording.for_terminal(result)
    return result
end
