-- Smaller sizes would lead to a NaN and then to a crash. Neither is followed, and the crash is saved.
-- RUN: printf 'tg 1\ninput x: f32[40] = randn(seed=1)\ny = exp(x)\noutput y\n' > g.tg
-- RUN: { tgdb reduce g.tg --on cpu --load %s -o small.tg && cat small.tg; } |& FileCheck %s
-- CHECK: another failure is in small.other-1.tg
-- CHECK: input x: f32[9]
-- RUN: exits 1 tgdb diff small.other-1.tg --on cpu --load %s \
-- RUN:   |& FileCheck %s --check-prefix=CHECK2
-- CHECK2: crash
local tg = require "tg"

tg.rule {
    name = "doubled-or-nan",
    op = "exp",
    rewrite = function(node, b)
        return b:mul(node, (node.shape[1] or 1) > 8 and 2 or 0 / 0)
    end,
}

tg.patch_kernel {
    name = "broken-when-short",
    edit = function(kernel)
        return (kernel.nodes[1].shape[1] or 1) <= 2 and "not C" or nil
    end,
}
