-- Keeping two ops that lie far apart takes cuts or bypasses between them.
-- RUN: tgdb reduce %R/scripts/examples/attention.tg --script %s -o small.tg --json \
-- RUN:   | json '.ops == 2'
-- RUN: { tgdb run small.tg && cat small.tg; } |& FileCheck %s
-- CHECK: = layer_norm(
-- CHECK: = gelu(
return {
    test = function(candidate)
        local has = {}
        for node in candidate:nodes() do
            has[node.op] = true
        end
        return has.layer_norm and has.gelu
    end,
}
