-- One line on a terminal that is written over as the work goes on.
local core = require "tg.core"

local SECONDS_BETWEEN = 0.1

---@class tg.Progress
---@field show fun(format: string, ...: any) adds the time
---@field seconds fun(): number since the start

---@param is_shown boolean
---@return tg.Progress progress to be closed, which clears the line
return function(is_shown)
    local started, last = core.clock(), nil
    local progress = {}
    function progress.seconds()
        return core.clock() - started
    end
    function progress.show(format, ...)
        if is_shown and (not last or core.clock() - last >= SECONDS_BETWEEN) then
            last = core.clock()
            io.stderr:write("\r", format:format(...), (", %.1f s\27[K"):format(progress.seconds()))
        end
    end
    return setmetatable(progress, {
        __close = function()
            io.stderr:write(last and "\r\27[K" or "")
        end,
    })
end
