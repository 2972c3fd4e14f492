-- Every CPU kernel makes the file `running`, and then spins for ever.
local tg = require "tg"

tg.patch_kernel {
    name = "announce-and-hang",
    edit = function(kernel)
        local body = ') {\n    int creat(const char *, unsigned);\n    creat("running", 0600);\n    for (;;) {}\n'
        return (kernel.source:gsub("%) {\n", body, 1))
    end,
}
