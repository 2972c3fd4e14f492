-- One bad element among a million is cut out in fewer trials than 20 halvings take.
-- RUN: tgdb lua %s
local tg = require "tg"

tg.rule {
    name = "capped",
    op = "abs",
    rewrite = function(node, b)
        return b:clamp_max(node, 999998)
    end,
}

local function reduced(text, ops)
    return tg.reduce(tg.parse(text), {
        test = function(candidate)
            local result = tg.diff(candidate, { on = "interp" })
            return result.verdict == "bug" and #candidate:ops() == ops and result
        end,
    })
end

local small, statistics = reduced("tg 1\ninput x: i32[1000, 1000] = arange()\ny = abs(x)\noutput y", 1)
assert(small:text():find "i64%[%] = 999999" and statistics.trials < 20, small:text() .. statistics.trials)

-- The rows of one factor and the columns of the other shrink apart.
local product = "tg 1\ninput a: f32[30, 30] = arange()\ninput b: f32[30, 30] = arange()\n"
small = reduced(product .. "c = mm(a, b)\ny = abs(c)\noutput y", 2)
assert(small:node("c").shape[1] == 1 and small:node("c").shape[2] == 1, small:text())
