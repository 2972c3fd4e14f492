-- What became of each seed of a campaign, a line for each.
local log = {}

---@class tg.FuzzRecord
---@field seed integer
---@field verdict string
---@field group string "" unless it is a finding
---@field ops string the names, with spaces between
---@field rules string with commas between

---A last line that a kill cut short lacks its end mark, and is left out. The rules may be missing.
---@param paths string[]
---@return table<integer, tg.FuzzRecord>
function log.read(paths)
    local records = {}
    for _, path in ipairs(paths) do
        for line in io.lines(path) do
            local seed, verdict, group, ops, rules = line:match "^(%d+)\t(%a+)\t([^\t]*)\t([^\t]*)\t?([^\t]*)\t%.$"
            if seed then
                seed = tonumber(seed)
                records[seed] = { seed = seed, verdict = verdict, group = group, ops = ops, rules = rules }
            end
        end
    end
    return records
end

---@param file file*
---@param record tg.FuzzRecord
function log.add(file, record)
    local fields = { record.seed, record.verdict, record.group, record.ops, record.rules, "." }
    assert(file:write("\n", table.concat(fields, "\t")))
    assert(file:flush())
end

return log
