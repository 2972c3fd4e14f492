-- Plants one of the faults of cases.py in tgdb's own compiler. The variable FAULT holds a Lua table.
local tg = require "tg"

local fault = load("return " .. os.getenv "FAULT")()

local function changed(b, x)
    if fault.narrower then
        return b:_to_copy(b:_to_copy(x, { dtype = fault.narrower }), { dtype = x.dtype })
    elseif fault.tail > 0 then
        local tail = b:mul(b:slice(x, fault.dim, -fault.tail), fault.tail_scale)
        return b:cat({ b:slice(x, fault.dim, 0, -fault.tail), tail }, fault.dim)
    end
    return b:add(b:mul(x, fault.scale), fault.shift)
end

tg.rule {
    name = "planted",
    pass = "decompose",
    op = fault.op,
    rewrite = function(node, b)
        if node.name ~= fault.node then
            return nil
        end
        local args = { table.unpack(node.args) }
        args[fault.place + 1] = changed(b, args[fault.place + 1])
        args[#args + 1] = next(node.kwargs) and node.kwargs or nil
        return b[fault.op](b, table.unpack(args))
    end,
}
