-- After a crash, `bt` starts at it, earlier values can be printed, and `watch` stops where it comes in.
-- RUN(1): tgdb %R/scripts/examples/attention.tg --load %s --batch -ex 'p y[0, 0] > 100' -ex 'run cpu' -ex bt \
-- RUN:   -ex 'p masked[0, 1] == -inf on cpu' -ex 'watch y' -ex c -ex 'list k5:2' -ex frame
-- CHECK: = false
-- CHECK-RE: k5_softmax:\d+ .*\n(.*\n)+weights: f32\[12, 12\] = softmax
-- CHECK: = true
-- CHECK-RE: Watchpoint 1, #\d+ emit: breaks-softmax on k5_softmax\n +y: the program now crashes, with SIGSEGV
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
