-- What became of each seed of a campaign, a line for each. Each shard has a log of its own.
local core = require "tg.core"

local log = {}

---@class tg.FuzzRecord
---@field seed integer
---@field verdict string
---@field group string? of a finding; or why it is unsure
---@field ops string the names, with spaces between
---@field rules string with commas between
---@field file string? the name of a finding's graph

---A last line that a kill cut short lacks its end mark, and is left out.
---@param path string
---@param records table<integer, tg.FuzzRecord>
local function read(path, records)
    for line in io.lines(path) do
        local seed, verdict, group, ops, rules, file = line:match("^(%d+)\t(%a+)" .. ("\t([^\t]*)"):rep(4) .. "\t%.$")
        if seed then
            local record = { seed = tonumber(seed), verdict = verdict, ops = ops, rules = rules }
            record.group, record.file = group ~= "" and group or nil, file ~= "" and file or nil
            records[record.seed] = record
        end
    end
end

---@param flags tg.FuzzFlags
---@param targets string that the names of the logs start with
---@return table<integer, tg.FuzzRecord> records of all shards with this campaign's identity
---@return string? path of this shard's log
---@return integer others how many logs for these targets have another identity, or none
function log.find(flags, targets)
    local records, others, stem = {}, 0, ("%s-%s-"):format(targets, flags.identity)
    for name in pairs(flags.folder and core.list_folder(flags.folder) or {}) do
        if name:find "%.log$" and name:sub(1, #stem) == stem then
            read(flags.folder .. "/" .. name, records)
        elseif name:find "%.log$" and name:sub(1, #targets + 1) == targets .. "-" then
            others = others + 1
        end
    end
    local own = flags.folder and ("%s/%s%d-of-%d.log"):format(flags.folder, stem, flags.shard + 1, flags.shards)
    return records, own, others
end

---@param file file*
---@param record tg.FuzzRecord
function log.add(file, record)
    local fields = { record.seed, record.verdict, record.group or "", record.ops, record.rules, record.file or "", "." }
    for i, field in ipairs(fields) do
        fields[i] = tostring(field):gsub("%c", " ")
    end
    assert(file:write("\n", table.concat(fields, "\t")))
    assert(file:flush())
end

return log
