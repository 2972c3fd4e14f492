local tg = require "tg"

local small, statistics = tg.reduce(tg.load(arg[1]), { test = function(candidate)
    return tg.diff(candidate, { on = "interp" }).verdict == "bug"
end })
assert(statistics.trials > 0 and #small:ops() == 1)
small:save(arg[2])
print(small:ops()[1].op)
