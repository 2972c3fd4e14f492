-- RUN: tgdb %R/tests/inputs/small.tg --load %s --on cpu --batch -ex 'print s' -ex 'print y' \
-- RUN:   |& occurs 1 -F "note: on cpu, 's' is fused away. Storing it changed the results" \
-- RUN:   | FileCheck %s --allow-empty
-- CHECK-NOT: 'y' is fused away
local tg = require "tg"

tg.patch_kernel {
    name = "only-when-fused",
    edit = function(kernel)
        return not kernel.source:find "out1" and kernel.source:gsub(" = 0%.0f?;", " = 1;") or nil
    end,
}
