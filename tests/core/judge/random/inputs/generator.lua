-- Gives a function that writes a random graph. One dim of its first input is picked from a list.
local tg = require "tg"

local function pick(list)
    return list[math.random(#list)]
end

local function list_text(items)
    return "[" .. table.concat(items, ", ") .. "]"
end

local function random_input(name, sizes)
    local dtype = pick { "f32", "f32", "f32", "f32", "f64", "f16", "bf16", "i64", "i32", "u8", "bool", "c64" }
    local shape, strides, stride = {}, {}, 1
    for dim = 1, math.random(0, 3) do
        shape[dim] = stride > 2000 and sizes[1] or pick(sizes)
        strides[dim] = stride
        stride = stride * (tonumber(shape[dim]) or 6) + math.random(0, 1)
    end
    local data = dtype == "bool" and "randint(0, 2, " or dtype:find "^[iu]" and "randint(0, 7, " or "randn("
    local layout = math.random(4) == 1 and (" strides %s offset 2"):format(list_text(strides)) or ""
    return ("input %s: %s%s%s = %sseed=%d)"):format(name, dtype, list_text(shape), layout, data, math.random(99))
end

-- X and Y are values, D a dim of X, N a small number, B a bool and S the shape of X reversed.
local calls = {
    "add(X, Y)", "mul(X, Y)", "sub(X, Y, alpha=2)", "div(X, Y)", "maximum(X, Y)", "mul(X, 0.3)", "add(X, n)",
    "mul(X, alpha)", "neg(X)", "abs(X)", "exp(X)", "tanh(X)", "sigmoid(X)", "relu(X)", "gelu(X)", "sqrt(X)",
    "floor(X)", "gt(X, Y)", "eq(X, N)", "where(X, Y, 2)", "remainder(X, 3)", "floor_divide(X, 2)",
    "_to_copy(X, dtype=f32)", "_to_copy(X, dtype=bf16)", "_to_copy(X, dtype=i32)", "clone(X)", "contiguous(X)",
    "sum(X, [D], B)", "sum(X)", "mean(X, [D], B)", "amax(X, [D], B)", "argmax(X, D, B)", "argmin(X)",
    "var(X, [D], true, B)", "cumsum(X, D)", "softmax(X, D)", "log_softmax(X, D)", "layer_norm(X, [5])",
    "matmul(X, Y)", "argsort(X, D, B)", "cat([X, Y, X], D)", "cat([X, X], D)", "stack([X, X], D)", "triu(X, N)",
    "flip(X, [D])", "roll(X, [N], [D])", "constant_pad_nd(X, [N, 1], 1)", "repeat(X, [2, 1, 2])",
    "transpose(X, D, D)", "transpose(X, 0, -1)", "reshape(X, S)", "reshape(X, [-1])", "view(X, S)",
    "unsqueeze(X, D)", "squeeze(X)", "select(X, D, N)", "slice(X, D, N)", "slice(X, D, 0, -1, 2)",
    "expand(X, [2, -1, -1])", "diagonal(X, N)", "unfold(X, D, 2, 2)", "as_strided(X, [2, 2], [1, 2], N)",
    "index_select(X, D, picks)", "index(X, [picks])", "index_add(X, 0, picks, Y)", "embedding(X, picks)",
    "add_(X, Y)", "mul_(X, 2)", "copy_(X, Y)", "fill_(X, N)", "relu_(X)", "add_(X, 1)", "neg_(X)",
    "silu(X)", "log1p(X)", "erf(X)", "sin(X)", "pow(X, 3)", "rsqrt(X)", "softplus(X)", "elu(X)", "round(X)",
    "clamp(X, -1, 2)", "lerp(X, X, 0.3)", "addcmul(X, Y, Y)", "atan2(X, Y)", "logaddexp(X, Y)", "fmod(X, 0.7)",
    "div(X, 0.3, rounding_mode=\"floor\")", "prod(X, D, B)", "cumprod(X, D)", "logsumexp(X, [D], B)",
    "std(X, [D], B, B)", "linalg_vector_norm(X, 2, [D], B)", "rms_norm(X, [5])", "group_norm(X, 1)", "any(X, D, B)",
    "linear(X, X)", "addmm(Y, X, X)", "bmm(X, Y)", "conv1d(X, X, none, [1], [1])", "avg_pool1d(X, [2])",
    "max_pool1d(X, [2])", "scaled_dot_product_attention(X, X, X)", "mse_loss(X, X)", "repeat_interleave(X, 2, D)",
    "_to_copy(X, dtype=f16)", "_to_copy(X, dtype=f64)", "bitwise_xor(X, 5)", "masked_fill(X, Y, 1)",
}

local function random_call(graph, names)
    local function recent()
        return names[math.max(math.random(#names), math.random(#names))]
    end
    local x = graph:node(recent())
    local reversed = {}
    for i, size in ipairs(x.shape) do
        reversed[#x.shape + 1 - i] = size
    end
    return (pick(calls):gsub("%u", function(letter)
        local dim = math.random(0, math.max(#x.shape - 1, 0))
        return ({
            X = x.name, Y = recent(), D = dim, N = math.random(0, 2), B = pick { "true", "false" },
            S = list_text(reversed),
        })[letter]
    end))
end

local function random_text(long_sizes)
    local sizes = { pick { 1, 2, 3, 5 }, 5, pick(long_sizes), pick { 0, 1, 2, 2, 3, 4 } }
    local text = "tg 1\nsize n = 6\nscalar alpha = 0.7\ninput picks: i64[3] = [1, 0, 1]\n"
    local names = { "a", "b", "c" }
    for _, name in ipairs(names) do
        text = text .. random_input(name, name == "a" and sizes or { sizes[1], sizes[2], sizes[4] }) .. "\n"
    end
    local graph = tg.parse(text .. "output a")
    for _ = 1, 30 do
        local name = "v" .. #names
        local longer = ("%s%s = %s\n"):format(text, name, random_call(graph, names))
        local is_valid, grown = pcall(tg.parse, longer .. "output " .. name)
        local elements = 1
        for _, size in ipairs(is_valid and grown:node(name).shape or {}) do
            elements = elements * size
        end
        if is_valid and elements < 20000 and pcall(tg.run, grown) then
            text, graph, names[#names + 1] = longer, grown, name
        end
    end
    return ("%soutput %s, %s, %s, %s"):format(text, names[#names], pick(names), pick(names), pick(names))
end

return random_text
