-- Kinds of fault, modelled on public bug reports. Each names the block that gives it a place, and has
-- one of: `op` and `rewrite`, a rule; `kernel`, which edits a source; `plan`, which edits a plan and
-- gives the kernels that may be blamed. Those with `is_legal` are no faults, and must not be called so.
local faults = {}

local function rule(name, block, op, rewrite, is_legal)
    faults[#faults + 1] = { name = name, block = block, op = op, rewrite = rewrite, is_legal = is_legal }
end

local function kernel(name, block, edit)
    faults[#faults + 1] = { name = name, block = block, kernel = edit }
end

local function plan(name, edit)
    faults[#faults + 1] = { name = name, block = "attention", plan = edit }
end

local NARROWER = { f64 = "f32", f32 = "f16", f16 = "bf16" }

local function cast(b, x, dtype)
    return b:_to_copy(x, { dtype = dtype })
end

rule("wrong-epsilon", "norm", "layer_norm", function(b, _, x, shape, weight, bias)
    return b:layer_norm(x, shape, weight, bias, 1e-3)
end)
rule("one-pass-variance", "spread", "var", function(b, node, x)
    local wide, count = cast(b, x, node.dtype == "f64" and "f64" or "f32"), x.shape[2]
    local gap = b:sub(b:mean(b:square(wide), { 1 }, true), b:square(b:mean(wide, { 1 }, true)))
    return cast(b, b:mul(gap, count / (count - 1)), node.dtype)
end)
rule("biased-variance", "spread", "var", function(b, _, x)
    return b:var(x, { 1 }, false, true)
end)
rule("truncation-for-floor", "steps", "div", function(b, node, x, y)
    return node.kwargs.rounding_mode == "floor" and b:div(x, y, { rounding_mode = "trunc" })
end)
rule("fmod-for-remainder", "steps", "remainder", function(b, _, x, y)
    return b:fmod(x, y)
end)
rule("relu-loses-nan", "holes", "relu", function(b, _, x)
    return b:where(b:gt(x, 0), x, 0)
end)
rule("max-skips-nan", "holes", "amax", function(b, _, x, dims, keeps)
    return b:amax(b:masked_fill(x, b:isnan(x), -math.huge), dims, keeps)
end)
rule("tanh-gelu", "gelu", "gelu", function(b, _, x)
    return b:gelu(x, { approximate = "tanh" })
end)
rule("unshifted-softmax", "sharp", "softmax", function(b, node, x, dim)
    local weights = b:exp(cast(b, x, node.dtype == "f64" and "f64" or "f32"))
    return cast(b, b:div(weights, b:sum(weights, { dim }, true)), node.dtype)
end)
rule("dropped-alpha", "residual", "add", function(b, node, x, y)
    return (node.kwargs.alpha or 1) ~= 1 and b:add(x, y)
end)
rule("dropped-bias", "linear", "addmm", function(b, _, _, x, weight)
    return b:mm(x, weight)
end)
rule("mask-off-by-one", "attention", "triu", function(b, _, x, diagonal)
    return b:triu(x, diagonal + 1)
end)
rule("swapped-difference", "centre", "sub", function(b, _, x, y)
    return b:sub(y, x)
end)
rule("reshape-for-transpose", "turn", "t", function(b, node, x)
    return b:reshape(x, node.shape)
end)
rule("padded-count", "centre", "mean", function(b, _, x, dims, keeps)
    return b:mean(b:constant_pad_nd(x, { 0, 1 }), dims, keeps)
end)
rule("narrowed-operand", "gelu", "gelu", function(b, node, x)
    return NARROWER[node.dtype] and b:gelu(cast(b, cast(b, x, NARROWER[node.dtype]), node.dtype))
end)
rule("exclusive-scan", "scan", "cumsum", function(b, node, x)
    return b:sub(node, x)
end)
rule("stale-read", "write", "add_", function(b, _, x, y)
    return b:add(x, y)
end)
rule("dropped-zero", "zeros", "add", function(_, _, x, y)
    return y == 0 and x
end)
rule("round-half-up", "ties", "round", function(b, _, x)
    return b:floor(b:add(x, 0.5))
end)
rule("last-of-ties", "ties", "argmax", function(b, _, x, dim, keeps)
    return b:rsub(b:argmax(b:flip(x, { dim }), dim, keeps), x.shape[dim + 1] - 1)
end)
rule("swapped-parts", "halves", "cat", function(b, _, parts, dim)
    return b:cat({ parts[2], parts[1] }, dim)
end)

rule("legal-swap", "linear", "mul", function(b, _, x, y)
    return b:mul(y, x)
end, true)
rule("legal-late-bias", "linear", "addmm", function(b, _, bias, x, weight)
    return b:add(b:mm(x, weight), bias)
end, true)
rule("legal-reversed-sum", "centre", "mean", function(b, _, x, dims, keeps)
    return b:mean(b:flip(x, dims), dims, keeps)
end, true)
rule("legal-reversed-product", "attention", "mm", function(b, _, x, y)
    return b:mm(b:flip(x, { 1 }), b:flip(y, { 0 }))
end, true)

local function replacing(pattern, replacement)
    return function(source)
        return (source:gsub(pattern, replacement, 1))
    end
end

local function less_one(start, number)
    return start .. number - 1
end

kernel("narrowed-constant", "linear", function(source, dtype)
    return replacing("0%.1234567%d*f?", dtype == "f64" and "0.1234567f" or "0.12353515625f")(source)
end)
kernel("narrowed-accumulator", "linear", function(source, dtype)
    local narrow = dtype == "f32" and "f16" or dtype
    local cast_text = dtype == "f64" and "(float)" or ("tg_from_%s(tg_to_%s"):format(narrow, narrow)
    return replacing("(v%d+) = %1 %+ (v%d+);", "%1 = " .. cast_text .. "(%1 + %2)" .. (dtype == "f64" and ";" or ");"))(
        source
    )
end)
kernel("dropped-tail", "centre", replacing("(r%d+ < )(%d+)", less_one))
kernel("unwritten-tail", "gelu", replacing("(i%d+ < )(%d+)", less_one))
kernel("skipped-first", "linear", replacing("(int64_t r%d+ = )0", "%11"))
kernel("wrong-stride", "turn", replacing("(in%d+%[[^%]]-%* )(%d+)", less_one))
kernel("max-from-zero", "peak", replacing("(v%d+ = )%(%-%(?d?o?u?b?l?e?%)?INFINITY%)", "%10"))
kernel("sum-not-reset", "centre", replacing("(%a+ v%d+ = 0%.0f?;)", "static %1"))
kernel("less-or-equal", "ties", replacing("(bool v%d+ = v%d+ )< ", "%1<= "))
kernel("rough-exponential", "turn", replacing("= (expf?)%((v%d+)%)", "= %1(rint(%2 * 16) / 16)"))
kernel("flushed-to-zero", "attention", replacing("= (expf?)%((v%d+)%)", "= %2 < -4 ? 0 : %1(%2)"))

--- Each buffer, with the places of the launches that write it and that last read it.
local function lifetimes(own)
    local lives = {}
    for place, launch in ipairs(own.launches) do
        for _, buffer in ipairs(launch.reads) do
            lives[buffer] = lives[buffer] or { buffer = buffer, first = 0 }
            lives[buffer].last = place
        end
        for _, buffer in ipairs(launch.writes) do
            lives[buffer] = { buffer = buffer, first = place, last = place }
        end
    end
    return lives
end

--- Picks one pair of distinct, equally large buffers for which `fits` holds.
local function pick_pair(own, pick, fits)
    local lives, pairs_found = lifetimes(own), {}
    for a = 1, #own.buffers do
        for b = 1, #own.buffers do
            local x, y = own.buffers[a], own.buffers[b]
            local is_alike = x.slot ~= y.slot and x.bytes == y.bytes and x.dtype == y.dtype
            if is_alike and lives[a] and lives[b] and fits(lives[a], lives[b]) then
                pairs_found[#pairs_found + 1] = { lives[a], lives[b] }
            end
        end
    end
    return table.unpack(pairs_found[pick % math.max(#pairs_found, 1) + 1] or {})
end

--- The kernel that overwrites the buffer may be blamed, and so may one that then reads it.
plan("early-reuse", function(own, pick)
    local old, new = pick_pair(own, pick, function(a, b)
        return a.first > 0 and a.first < b.first and b.first < a.last
    end)
    local blamed = {}
    for place = new and new.first or 1, new and old.last or 0 do
        local reads = " " .. table.concat(own.launches[place].reads, " ") .. " "
        blamed[own.launches[place].kernel] = place == new.first or reads:find(" " .. old.buffer .. " ")
        own.buffers[new.buffer].slot = own.buffers[old.buffer].slot
    end
    return blamed
end)

plan("wrong-argument", function(own, pick)
    local wanted, other = pick_pair(own, pick, function(a, b)
        return a.last > a.first and b.first < a.last and b.last >= a.last
    end)
    local launch = wanted and own.launches[wanted.last] or { reads = {}, kernel = "" }
    for place, buffer in ipairs(launch.reads) do
        launch.reads[place] = buffer == wanted.buffer and other.buffer or buffer
    end
    return { [launch.kernel] = true }
end)

plan("written-input", function(own, pick)
    local input, new = pick_pair(own, pick, function(a, b)
        return a.first == 0 and b.first > 0 and b.first < a.last
    end)
    if input then
        own.buffers[new.buffer].slot = own.buffers[input.buffer].slot
    end
    return { [input and own.launches[new.first].kernel or ""] = true }
end)

plan("launched-too-soon", function(own, pick)
    local launches = own.launches
    local place = pick % (#launches - 1) + 1
    launches[place], launches[place + 1] = launches[place + 1], launches[place]
    return { [launches[place].kernel] = true, [launches[place + 1].kernel] = true }
end)

return faults
