local tg = require "tg"
-- It isn't much.
print(#tg.ops() > 0, 2 * -1, "a b")
