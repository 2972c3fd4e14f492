-- Shrinks a graph for as long as one target is wrong, with a test of one's own to start from.
--   tgdb lua reduce.lua GRAPH OUT [TARGET [AGAINST]]
local tg = require "tg"

local path, output, on, against = arg[1], arg[2], arg[3] or "cpu", arg[4] or "ref"
if not output then
    error("usage: tgdb lua reduce.lua GRAPH OUT [TARGET [AGAINST]]", 0)
end

local small, statistics = tg.reduce(tg.load(path), {
    test = function(candidate)
        local result = tg.diff(candidate, { on = on, against = against, quick = true })
        return result.verdict == "bug" and result.side == on
    end,
})
small:save(output)
print(("%d trials"):format(statistics.trials))
io.write(tostring(small))
