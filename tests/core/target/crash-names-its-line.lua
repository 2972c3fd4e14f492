-- The line and the node are those of the fault, also inside a helper, and not the kernel's last.
-- RUN: { exits 1 tgdb diff %R/tests/inputs/small.tg --load %s --json \
-- RUN:   | json '.cause == "SIGABRT"' '.node == "s"' '.line.code == "give_up(); // s"'; } \
-- RUN:   |& FileCheck %s
-- CHECK: "debugger": "gdb -ex run --args
-- RUN: exits 1 tgdb run %R/tests/inputs/small.tg --on cpu --load %R/tests/inputs/hang.lua --timeout 0.3 \
-- RUN:   |& FileCheck %s --check-prefix=CHECK2
-- CHECK2: at {{.*}}.c:{{[0-9]+$}}
-- CHECK2-NEXT: {{^ +}}for (;;)
local tg = require "tg"

tg.patch_kernel {
    name = "aborts",
    edit = function(kernel)
        local helper = "void abort(void);\nstatic void give_up(void) { abort(); }\n"
        return helper .. kernel.source:gsub("; // s\n", "%0give_up(); // s\n", 1)
    end,
}
