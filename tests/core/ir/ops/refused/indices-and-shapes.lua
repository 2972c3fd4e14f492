-- RUN: tgdb lua %s
-- Calls about indices, order and shapes that eager refuses, and some that only tgdb lacks.
local tg = require "tg"

local inputs = [[
tg 1
input x: f32[2, 3] = ones()
input v: f32[2] = [1, nan]
input nothing: f32[0] = []
input at: i64[2] = [0, 1]
input negative: i64[2] = [3, -1]
input b: bool[2, 3] = ones()
input counts: i64[1, 2] = ones()
input yes: bool[] = true
input z: c64[2] = ones()
]]

local function source_of(call)
    return inputs .. "y = " .. call .. "\noutput y\n"
end

local function check(attempt, cases)
    for _, case in ipairs(cases) do
        local call, cause = case[1], case[2]
        local ok, message = pcall(attempt, source_of(call))
        assert(not ok, call .. " was accepted")
        assert(tostring(message):find(cause, 1, true), call .. " gave: " .. tostring(message))
    end
end

check(tg.parse, {
    { 'scatter_reduce(z, 0, at, z, "amax")', "have no order" },
    { 'index_reduce(v, 0, at, v, "sum")', "must be one of" },
    { "index_select(nothing, 0, at)", "an empty dim" },
    { "max_pool1d(counts, [2])", "i64" },
    { "put(x, at, x)", "as many indices" },
    { "index(x, [yes])", "needs an index tensor" },
    { "repeat_interleave(x, 2, output_size=5)", "not the sum of the repeats" },
    { "kthvalue(x, 4)", "k is out of range" },
    { "median(nothing, 0)", "empty dim" },
    { "searchsorted(x, x, sorter=at)", "of the boundaries' shape" },
    { "histc(x, 3, 2, 1)", "in order" },
    { "linspace(complex(0, 1), 1, 3, dtype=f32)", "need a complex dtype" },
    { "hsplit(x, 2)", "must divide" },
    { "rot90(x, 1, [0, -2])", "given twice" },
    { "empty_permuted([2, 3], [0, 0])", "each dim once" },
    { "prims.broadcast_in_dim(x, [3, 2], [1, 0])", "must rise" },
    { "view(z, f32)", "tgdb lacks" },
    { "new_empty_strided(x, [2], [3])", "tgdb lacks" },
    { "imag(z)\nstride = sym_stride(y, 0)", "tgdb lacks" },
    { "real(z)\npart = as_strided(y, [1], [1], 1)", "tgdb lacks" },
})

local function run(source)
    return tg.run(tg.parse(source), { on = "ref" })
end

check(run, {
    { "masked_scatter(x, b, v)", "fewer elements" },
    { "take(v, negative)", "out of range" },
    { "repeat_interleave(negative)", "is negative" },
    { "repeat_interleave(at, output_size=2)", "not the sum of the repeats" },
    { "bincount(negative)", "negative integer" },
    { "one_hot(at, 1)", "out of range" },
    { "histc(v)", "must be finite" },
    { "quantile(x, 1.5)", "between 0 and 1" },
    { 'segment_reduce(v, "sum", lengths=at)', "do not make up" },
})
