-- A file cut off at any byte either reads, or gives an error that says where.
-- RUN: $PYTHON %S/inputs/arrays.py && tgdb lua %s %S/inputs/everything.tg
local tg = require "tg"

local text, refused = assert(io.open(arg[1])):read "a", 0
for length = 1, #text do
    local ok, message = pcall(tg.parse, text:sub(1, length))
    assert(ok or message:match ":%d+:%d+: " or message:match "no `output` line", message)
    refused = refused + (ok and 0 or 1)
end
assert(refused > #text / 2 and pcall(tg.parse, text))
