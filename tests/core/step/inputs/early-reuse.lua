-- Puts `second` in the memory of `first`, which is still needed.
require("tg").patch_plan {
    name = "early-reuse",
    edit = function(plan)
        local by_name = {}
        for _, buffer in ipairs(plan.buffers) do
            by_name[buffer.node.name] = buffer
        end
        by_name.second.slot = by_name.first.slot
    end,
}
