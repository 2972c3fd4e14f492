-- Every op of 1.0 is still known.
local known = {}
for _, op in ipairs(require("tg").ops()) do
    known[op.name] = true
end
for line in io.lines("ops.txt") do
    for name in line:gmatch("%S+") do
        assert(known[name], name .. " is lost")
    end
end
print("all known")
