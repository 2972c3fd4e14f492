-- Reads the files of values in a recording. docs/runs.md has their format.
local core = require "tg.core"
local files = require "tg.files"

local log = {}

---@class tg.runs.Place an op on a line, with the types of its operands and of one result
---@field op string
---@field kind "op"|"foreign"|"random"|"input"|"unseen"
---@field source string?
---@field text string of the line
---@field phase string
---@field layer string
---@field is_compiled boolean
---@field dtype string
---@field shape integer[]
---@field operands integer[][] their shapes

---@class tg.runs.Step
---@field step integer
---@field is_named boolean by a variable of the program's
---@field turn integer counts them from 1

---@class tg.runs.Value
---@field place tg.runs.Place
---@field step tg.runs.Step
---@field inputs tg.runs.Value[]
---@field is_judged boolean and found right
---@field is_partial boolean it was written into a part of a larger tensor
---@field layout integer
---@field scalars number
---@field rounding number
---@field summaries table<integer, number[]> by k, of the first 1/k of its rows; empty if it was never stored
---@field wrong table? if it was judged wrong

---@class tg.runs.Log
---@field values tg.runs.Value[]
---@field unchecked {what: string, why: string}[]

local HEAD, VALUE, SUMMARY = "<c1I4", "<I4BI4ddI4", "<I4i8ddddddd"
local SUMMARY_SIZE = SUMMARY:packsize()

---@param payload string
---@param reader table
local function read_value(payload, reader)
    local place, flags, layout, scalars, rounding, count, at = VALUE:unpack(payload)
    local value = { place = assert(reader.places[place + 1]), step = reader.step, inputs = {}, summaries = {} }
    value.is_judged, value.is_partial = flags & 1 ~= 0, flags & 2 ~= 0
    value.layout, value.scalars, value.rounding = layout, scalars, rounding
    for i = 1, count do
        value.inputs[i], at = assert(reader.values[("<I4"):unpack(payload, at) + 1]), at + 4
    end
    for start = at, #payload, SUMMARY_SIZE do
        local summary = { SUMMARY:unpack(payload, start) }
        value.summaries[table.remove(summary, 1)] = summary
    end
    table.insert(reader.values, value)
end

---@param sizes any
local function check_sizes(sizes)
    assert(type(sizes) == "table")
    for _, size in ipairs(sizes) do
        assert(math.type(size) == "integer" and size >= 0)
    end
end

---@param fields table
---@param names string with spaces between
---@return table fields
local function with_texts(fields, names)
    for name in names:gmatch "%S+" do
        fields[name] = tostring(assert(fields[name]))
    end
    return fields
end

local readers = {
    P = function(fields, reader)
        assert(type(fields.operands) == "table" and type(fields.source or "") == "string")
        check_sizes(fields.shape)
        for _, shape in ipairs(fields.operands) do
            check_sizes(shape)
        end
        table.insert(reader.places, with_texts(fields, "op kind text phase layer dtype"))
    end,
    S = function(fields, reader)
        reader.step = { step = assert(math.tointeger(fields.step)), is_named = fields.is_named }
        reader.step.turn = reader.turns + 1
        reader.turns = reader.step.turn
    end,
    W = function(fields, reader)
        reader.values[fields.value + 1].wrong = fields
    end,
    U = function(fields, reader)
        table.insert(reader.unchecked, with_texts(fields, "what why"))
    end,
    H = function() end,
}

---A kill may have cut the last record short, or come while a GPU's values were held back.
---@param bytes string
---@param reader table
---@return boolean is_whole
local function read_records(bytes, reader)
    local kind, length, start
    while reader.at + HEAD:packsize() <= #bytes + 1 do
        kind, length, start = HEAD:unpack(bytes, reader.at)
        if start + length > #bytes + 1 then
            break
        end
        local payload = bytes:sub(start, start + length - 1)
        if kind == "V" then
            read_value(payload, reader)
        else
            readers[kind](core.parse_json(payload), reader)
        end
        reader.at = start + length
    end
    return reader.at > #bytes and kind ~= "H"
end

---@param path string
---@return tg.runs.Log
local function read(path)
    local reader = { values = {}, places = {}, unchecked = {}, at = 1, turns = 0, step = { step = 0, turn = 0 } }
    local is_read, is_whole = pcall(read_records, files.read(path), reader)
    if not is_read then
        error(("%s is damaged at byte %d"):format(path, reader.at - 1), 0)
    end
    if not is_whole then
        table.insert(reader.unchecked, { what = "its last values", why = "its log was cut short" })
    end
    return { values = reader.values, unchecked = reader.unchecked }
end

---@param folder string
---@return table<string, tg.runs.Log> by process
function log.read_all(folder)
    local logs = {}
    for name in pairs(core.list_folder(folder)) do
        local process = name:match "^([^.].*)%.values$"
        if process then
            logs[process] = read(folder .. "/" .. name)
        end
    end
    return logs
end

return log
