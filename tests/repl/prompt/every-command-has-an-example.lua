-- RUN: tgdb --batch -ex 'source %s' -ex 'load %R/tests/inputs/small.tg' -ex st -ex 'i b' \
-- RUN:   |& FileCheck %s
-- CHECK: #1 decompose
-- CHECK: No breakpoints.
local tg = require "tg"

local count = 0
for name in tg.ask("help").text:gmatch "  (%S+)[^\n]*\n" do
    assert(tg.ask("help " .. name).text:find("for example: " .. name, 1, true), name)
    count = count + 1
end
assert(count > 40, count)
