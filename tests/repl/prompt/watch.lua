-- `watch` stops at each rewrite that changes a value, also one that is fused away, and not at noise.
-- RUN: tgdb %R/scripts/examples/attention.tg --load %s --batch -ex 'watch scores' -ex c -ex c -ex c -ex c -ex rc \
-- RUN:   |& occurs 0 -F harmless | FileCheck %s
-- CHECK: Watchpoint 1, #{{[0-9]+}} decompose: doubles on scores
-- CHECK: 144 of 144 elements changed by more than noise
-- CHECK: Watchpoint 1, #{{[0-9]+}} simplify: shifts on
-- CHECK: Watchpoint 1, #{{[0-9]+}} emit: rescales on k{{[0-9]+}}_mul
-- CHECK: After emit
-- CHECK-NEXT: {{^}}Watchpoint 1, #{{[0-9]+}} emit: rescales
-- RUN: tgdb %R/scripts/examples/attention.tg --load %s --batch -ex 'watch v' -ex c \
-- RUN:   |& FileCheck %s --check-prefix=CHECK2 --allow-empty
-- CHECK2-NOT: Watchpoint 1,
local tg = require "tg"

tg.rule {
    name = "harmless",
    op = "layer_norm",
    rewrite = function(node, b)
        return b:div(b:mul(node, 3), 3)
    end,
}

tg.rule {
    name = "doubles",
    op = "mul",
    rewrite = function(node, b)
        return node.name == "scores" and b:add(node, node) or nil
    end,
}

tg.rule {
    name = "shifts",
    pass = "simplify",
    rewrite = function(node, b)
        return node.name == "raw" and b:add(node, 7) or nil
    end,
}

tg.patch_kernel {
    name = "rescales",
    edit = function(kernel)
        return (kernel.source:gsub("0%.005f", "0.006f"))
    end,
}
