-- The line and the node are those of the fault, also inside a helper, and not the kernel's last.
-- RUN(1): tgdb diff %S/../inputs/small.tg --load %s --json
-- CHECK-JSON: cause = "SIGABRT"
-- CHECK-JSON: node = "s"
-- CHECK-JSON: line.code = "give_up(); // s"
-- CHECK: "debugger": "gdb -ex run --args
-- RUN(1): tgdb run %S/../inputs/small.tg --on cpu --load %S/../inputs/hang.lua --timeout 0.3
-- CHECK-RE: at .*\.c:\d+\n +for \(;;\)
local tg = require "tg"

tg.patch_kernel {
    name = "aborts",
    edit = function(kernel)
        local helper = "void abort(void);\nstatic void give_up(void) { abort(); }\n"
        return helper .. kernel.source:gsub("; // s\n", "%0give_up(); // s\n", 1)
    end,
}
