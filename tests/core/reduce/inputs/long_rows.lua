-- A fault that needs a narrow dtype, a transposed operand, a negative number and more than 32 columns.
local tg = require "tg"

tg.rule {
    name = "long-rows",
    op = "remainder",
    rewrite = function(node, b)
        local x = node.args[1]
        local is_hit = x.dtype == "i32" and #x.shape > 0 and x.shape[#x.shape] > 32 and x.strides[#x.shape] ~= 1
        return is_hit and b:fmod(x, node.args[2]) or nil
    end,
}
