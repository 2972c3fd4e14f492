-- Every kernel makes the file `waiting`, and goes on only once there is a file `go`.
local tg = require "tg"

local WAIT = [[) {
    fclose(fopen("waiting", "w"));
    while (access("go", F_OK) != 0) usleep(1000);
]]

tg.patch_kernel {
    name = "waits",
    edit = function(kernel)
        return "#include <stdio.h>\n#include <unistd.h>\n" .. kernel.source:gsub("%) {\n", WAIT, 1)
    end,
}
