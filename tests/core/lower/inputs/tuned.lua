-- Runs programs that the schedules tune, at sizes with every kind of tail, and demands no bug.
--   tgdb lua tuned.lua TARGET static|symbolic M,N...
local tg = require "tg"

local programs = {
    "s = silu(a)\ny = mul(s, w)",
    "s = slice(a, 1, 1)\nk = to(s, i8)\ny = add(k, s)",
    "y = softmax(a, -1)",
    "y = softmax(a, 0)",
    "y = layer_norm(a, [N], w, w)",
    "y = amin(a, [0])",
    "y = sum(a, [0])",
    "k = exp(w)\ns = mul(a, k)\ny = mean(s, [0])",
    "s = gt(a, 2)\ny = any(s, 0)",
    "s = expand(a, [2, M, N])\nk = mul(s, s)\ny = amax(k, [1])",
    "y = argmax(a, 1)",
    "y = var(a)",
    "s = gt(a, 3)\ny = any(s, 1)",
    "s = t(c)\ny = sub(a, s)",
    "k = argmax(a, 1)\ns = index_select(c, 0, k)\ny = sum(s, [1])",
}

local function graph_of(m, n, dtype, is_symbolic)
    local lines = { "tg 1", is_symbolic and ("size m = %d\nsize n = %d"):format(m, n) or "" }
    lines[3] = "input a: T[M, N] = randn(seed=1)\ninput c: T[N, M] = randn(seed=2)\ninput w: T[N] = rand(seed=3)"
    local outputs = {}
    for i, program in ipairs(programs) do
        if m * m <= 1 << 22 or not program:find "index_select" then
            outputs[#outputs + 1] = "y" .. i
            lines[#lines + 1] = program:gsub("%f[%w][sky]%f[^%w_]", "%0" .. i)
        end
    end
    lines[#lines + 1] = "output " .. table.concat(outputs, ", ")
    local words = { T = dtype, M = is_symbolic and "m" or m, N = is_symbolic and "n" or n }
    return tg.parse((table.concat(lines, "\n"):gsub("%u", words)))
end

for place = 3, #arg do
    local m, n = arg[place]:match "(%d+),(%d+)"
    for _, dtype in ipairs { "f32", "bf16", place == 3 and "f64" or nil } do
        local result = tg.diff(graph_of(tonumber(m), tonumber(n), dtype, arg[2] == "symbolic"), { on = arg[1] })
        local where = ("%s[%s]: %s at %s in %s"):format(dtype, arg[place], result.verdict, result.node, result.kernel)
        assert(result.verdict == "noise" or result.verdict == "exact", where .. "\n" .. (result.detail or ""))
    end
end
