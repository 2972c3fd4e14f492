-- After a crash, `bt` starts at it, earlier values can be printed, and `watch` stops where it comes in.
-- RUN: stderr_last exits 1 tgdb %R/scripts/examples/attention.tg --load %s --batch -ex 'p y[0, 0] > 100' \
-- RUN:   -ex 'run cpu' -ex bt \
-- RUN:   -ex 'p masked[0, 1] == -inf on cpu' -ex 'watch y' -ex c -ex 'list k5:2' -ex frame \
-- RUN:   |& FileCheck %s
-- CHECK: = false
-- CHECK: k5_softmax:{{[0-9]+ }}
-- CHECK: {{^}}weights: f32[12, 12] = softmax
-- CHECK: = true
-- CHECK: Watchpoint 1, #{{[0-9]+}} emit: breaks-softmax on k5_softmax{{$}}
-- CHECK-NEXT: {{^ +}}y: the program now crashes, with SIGSEGV
-- CHECK: note: this is on ref, which ignores rules and patches
-- CHECK: note: cpu crashes, so only what 'masked' needs was run
-- CHECK: there is no command 'frame'; `backtrace`
local tg = require "tg"

tg.patch_kernel {
    name = "breaks-softmax",
    edit = function(kernel)
        return kernel.name:find "softmax" and kernel.source:gsub("%) {\n", "%0*(volatile int *)0 = 1;\n", 1) or nil
    end,
}
