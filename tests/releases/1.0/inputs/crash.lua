local tg = require "tg"

tg.patch_kernel { name = "trap",
                  edit = function(kernel) return (kernel.source:gsub("{", "{ __builtin_trap();", 1)) end }
