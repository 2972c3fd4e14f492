-- RUN: tgdb %R/tests/inputs/small.tg --batch -ex 'source %s' -ex 'until loops' \
-- RUN:   -ex 'lua churn()' -ex finish -ex 'lua check()' |& FileCheck %s
-- CHECK: the sizes are intact
-- Sizes are freed between commands, but not those of a graph that is still held.
local tg = require "tg"

local function graph_of(n)
    local text = "tg 1\nsize n = %d\ninput x: f32[n, 6] = arange()\n"
        .. "y = view(x, [2*n, 3])\nz = slice(y, 0, 0, n // 2)\noutput z"
    return tg.parse(text:format(n))
end

local held = graph_of(10)
local listing, kernels = tostring(held), tg.lower(held).text

function _G.churn()
    for n = 11, 300 do
        graph_of(n)
    end
    collectgarbage()
end

function _G.check()
    _G.churn()
    assert(tostring(held) == listing and tg.lower(held).text == kernels)
    assert(tg.diff(tg.current(), { on = "interp" }).verdict == "exact")
    print "the sizes are intact"
end
