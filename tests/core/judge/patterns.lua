-- A verdict says what the wrong elements have in common.
-- RUN: tgdb lua %s
local tg = require "tg"

local graph = tg.parse [[
tg 1
input noise: f32[8, 12] = rand(seed=1)
input row: i64[8, 1] = arange()
input column: i64[12] = arange()
high = gt(noise, 0.9)
x = masked_fill(noise, high, nan)
y = addcmul(noise, row, column, value=0)
z = neg(x)
output y, z
]]

local function pattern_of(op, rewrite)
    tg.rule { name = "fault", rewrite = function(node, b)
        return node.op == op and rewrite(node, b, node.args[2], node.args[3])
    end }
    return tg.diff(graph, { on = "interp" }).worst.pattern
end

local function check(wanted, op, rewrite)
    local pattern = pattern_of(op, rewrite)
    assert(pattern == wanted, pattern)
end

check("the last 3 of each row; each is zero", "addcmul", function(node, b, _, column)
    return b:where(b:ge(column, 9), 0, node)
end)
check("one tile, [4:8, 0:4]; each is too high by 2", "addcmul", function(node, b, row, column)
    return b:where(b:logical_and(b:ge(row, 4), b:lt(column, 4)), b:add(node, 2), node)
end)
check("the slice [:, 1:12:2]; each has the wrong sign", "addcmul", function(node, b, _, column)
    return b:where(b:eq(b:remainder(column, 2), 1), b:neg(node), node)
end)
check("the last 5 elements; each is NaN", "addcmul", function(node, b, row, column)
    return b:where(b:ge(b:add(column, row, { alpha = 12 }), 91), 0 / 0, node)
end)
check("every NaN is lost", "neg", function(node, b)
    return b:nan_to_num(node)
end)
check("all elements", "addcmul", function(node, b, row)
    return b:where(b:eq(row, 0), 0 / 0, b:add(node, 2))
end)
