-- While the file `hang` exists, a CPU kernel writes its process's id to `announced`, and sleeps.
local tg = require "tg"

local BODY = [[) {
    int access(const char *, int), creat(const char *, unsigned), dprintf(int, const char *, ...);
    int getpid(void), pause(void);
    if (access("hang", 0) == 0 && dprintf(creat("announced", 0600), "%%d\n", getpid()))
        pause();
]]

tg.patch_kernel {
    name = "hang-on-request",
    edit = function(kernel)
        return (kernel.source:gsub("%) {\n", BODY, 1))
    end,
}
