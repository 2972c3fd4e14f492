-- Means and deviations of 40000 draws lie within 5 standard errors of the distributions' own.
-- RUN: tgdb lua %s ref
-- RUN: tgdb lua %s cpu
local tg = require "tg"

local COUNT = 40000
local cases = {
    { "rand([n])", 0.5, 12 ^ -0.5 },
    { "rand([n], dtype=f16)", 0.5, 12 ^ -0.5 },
    { "uniform(x, -1, 3)", 1, 4 * 12 ^ -0.5 },
    { "randn([n], dtype=f64)", 0, 1 },
    { "normal(x, 2.0)", 0.25, 2 },
    { "normal(3.0, x)", 3, 0.25 },
    { "log_normal(x, 0, 0.25)", math.exp(1 / 32), math.sqrt((math.exp(1 / 16) - 1) * math.exp(1 / 16)) },
    { "exponential(x, 2)", 0.5, 0.5 },
    { "geometric(x, 0.25)", 4, 12 ^ 0.5 },
    { "bernoulli(x)", 0.25, 0.1875 ^ 0.5 },
    { "bernoulli(x, 0.9)", 0.9, 0.3 },
    { "randint(-2, 4, [n])", 0.5, (35 / 12) ^ 0.5 },
    { "random(x, 2)", 0.5, 0.5 },
    { "randperm(n)", (COUNT - 1) / 2, COUNT * 12 ^ -0.5 },
    { "multinomial(weights, n, true)", 1.5, 0.75 ^ 0.5 },
    { "dropout(x, 0.75, true)", 0.25, 0.1875 ^ 0.5 },
}

local lines = { "tg 1", "size n = " .. COUNT, "input x: f32[n] = full(0.25)", "input weights: f32[3] = [1, 0, 3]" }
local outputs = {}
for k, case in ipairs(cases) do
    local text = "drawn# = %s\nwide# = _to_copy(drawn#, dtype=f64)\nspread#, mean# = std_mean(wide#)"
    lines[#lines + 1] = text:gsub("#", k):format(case[1])
    outputs[k] = ("mean#, spread#"):gsub("#", k)
end
local graph = tg.parse(table.concat(lines, "\n") .. "\noutput " .. table.concat(outputs, ", "))
local results = tg.run(graph, { on = arg[1] }).outputs
for k, case in ipairs(cases) do
    local mean, spread, error = results[2 * k - 1].values[1], results[2 * k].values[1], case[3] / COUNT ^ 0.5
    assert(math.abs(mean - case[2]) < 5 * error, ("%s has mean %g"):format(case[1], mean))
    assert(math.abs(spread - case[3]) < 5 * 1.5 * error, ("%s has deviation %g"):format(case[1], spread))
end
