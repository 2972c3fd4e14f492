-- RUN: tgdb lua %s %R/scripts/examples/attention.tg
local tg = require "tg"

local calls = 0
local _, statistics = tg.reduce(tg.load(arg[1]), {
    test = function(candidate)
        calls = calls + 1
        assert(#tg.run(tg.parse(candidate:text())).outputs > 0)
        return #candidate:ops() >= 9
    end,
})
assert(calls > 5 and statistics.trials == calls)
