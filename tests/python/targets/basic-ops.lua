-- Random graphs, spelt in the basic ops and run by PyTorch, give what the reference does.
-- REQUIRES: python, torch
-- RUN: tgdb lua %s %S/inputs/in_eager.py 300
local tg = require "tg"

local count, judged = tonumber(arg[2]), 0
for seed = 1, count do
    local has_run, result = pcall(tg.diff, tg.generate(seed), { on = "python:" .. arg[1], quick = true })
    if has_run then
        judged = judged + 1
        local is_right = result.verdict == "exact" or result.verdict == "noise"
        assert(is_right, ("seed %d: %s, %s"):format(seed, result.verdict, result.cause or result.op))
    else
        local lacks_dtype = result:find "has no dtype for" or result:find "has no kernel for u64"
        assert(lacks_dtype or result:find "only tgdb's own targets have", result)
    end
end
assert(judged > 0.9 * count, judged)
