-- The pieces of the fuzzer's programs: what real models are made of, and what Inductor rewrites.
--
-- A block takes the value `x` and gives `y`. Its own names start with `%`. `{a|b}` is one of those,
-- `<` and `>` are a region's braces, and an input without data gets random numbers. A block that
-- does not fit its `x` is passed over.
--
--   $dtype, $shape   those of x          $c     its last size
--   $lead            its other sizes     $d     its size in dim 1
--   $dim             one of its dims     $k     some width
--   $r               an earlier value of the same type, or x itself

---@class tg.Block
---@field [1] string its statements, with `;` between
---@field rank integer? that x must have
---@field is_rare boolean?
---@field writes boolean? to x or to an input
---@field casts boolean? to a float of another width
---@field setting string? a word of the setting without which Inductor does not rewrite it

local LINEAR = "input %w: $dtype[$k, $c]; input %b: $dtype[$k]; "
local CONSTANT_LINEAR = "const %w: $dtype[$k, $c]; const %b: $dtype[$k]; "
local SQUARE = "input %w: $dtype[$c, $c]; input %v: $dtype[$c, $c]; "
local AFFINE = "input %w: $dtype[$c]; input %b: $dtype[$c]; "
local CHANNELS = "const %g: $dtype[$d]; const %s: $dtype[$d]; input %mean: $dtype[$d]; "
    .. "input %var: $dtype[$d] = full(1.5); "
local INDEX = "input %i: i64[$c] = randint(0, $c, seed=$seed); "
local ACTIVATION = "{relu|gelu|silu|sigmoid|tanh|hardswish|leaky_relu|elu|softplus|mish|hardtanh|hardsigmoid}"
local REDUCTION = "{sum|mean|amax|amin|logsumexp|var|std|nansum}"
local BINARY = "{add|add|mul|mul|sub|maximum|minimum}"
local HEADS = "input %j: $dtype$shape; %q = permute(x, [0, 2, 1, 3]); %k = permute(%j, [0, 2, 1, 3]); "
    .. "input %u: $dtype$shape; %v = permute(%u, [0, 2, 1, 3]); %t = transpose(%k, -2, -1); "
local CONSTANT_CONVOLUTION = "const %w: $dtype[$d, $d, {1|3}, 3]; const %b: $dtype[$d]; "
    .. "%h = conv2d(x, %w, {%b|none}, [1], [1]); "

---@type tg.Block[]
return {
    -- Layers.
    { "y = " .. ACTIVATION .. "(x)" },
    { "y = " .. BINARY .. "(x, $r)" },
    { "input %z: $dtype[{$c|1|$lead 1|$lead $c}]; y = " .. BINARY .. "(x, %z)" },
    { "scalar %a = {0.5|1.25|-2.0|0.1}; y = {mul|add|div|clamp_min}(x, %a)" },
    { LINEAR .. "%h = linear(x, %w, {%b|none}); y = " .. ACTIVATION .. "(%h)" },
    { CONSTANT_LINEAR .. "%h = linear(x, %w, %b); y = " .. ACTIVATION .. "(%h)" },
    { AFFINE .. "y = layer_norm(x, [$c], {%w|none}, {%b|none})" },
    { AFFINE .. "y = rms_norm(x, [$c], {%w|none}, 1e-06)" },
    { "%s = pow(x, 2); %m = mean(%s, [-1], true); %e = add(%m, 1e-06); %n = rsqrt(%e); y = mul(x, %n)" },
    { "%v, %m = var_mean(x, [$dim], false, true); %e = add(%v, 0.1); %s = sqrt(%e); %z = sub(x, %m); y = div(%z, %s)" },
    { "y = {softmax|log_softmax}(x, $dim)" },
    { "%m = " .. REDUCTION .. "(x, [$dim], keepdim=true); y = " .. BINARY .. "(x, %m)" },
    { "y = " .. REDUCTION .. "(x, [$dim])" },
    { "%n = linalg_vector_norm(x, {1|2}, [$dim], true); %e = clamp_min(%n, 0.001); y = div(x, %e)" },
    { "%p, %q = chunk(x, 2, -1); %g = " .. ACTIVATION .. "(%p); y = mul(%g, %q)" },
    { "%p, %q = chunk(x, 2, -1); %n = neg(%q); %z = cat([%n, %p], -1); %s = sin($r); y = addcmul(x, %z, %s)" },
    { "y = {cumsum|cumsum|logcumsumexp}(x, $dim)" },
    { "%m = gt($r, {0|0.5}); y = masked_fill(x, %m, {0|-10000.0})" },
    { "%m = lt(x, 0.25); y = where(%m, $r, x)" },
    { "y, _ = topk(x, {1|2|3})" },
    { "y, _ = sort(x, dim=$dim, stable=true, descending={true|false})" },
    { "y = clamp(x, {-1|0|none}, {0.5|1})" },
    {
        "input %t: i64[$lead] = randint(0, $c, seed=$seed); input %w: $dtype[$c, $c]; "
            .. "%e = embedding(%w, %t, {-1|0}); y = add(x, %e)",
    },
    {
        "input %t: i64[$lead] = randint(0, $c, seed=$seed); "
            .. "y = cross_entropy_loss(x, %t, none, {0|1|2}, {-100|1}, {0.0|0.0|0.1})",
        rank = 2,
    },
    { "y = {mse_loss|smooth_l1_loss|huber_loss}(x, $r, {0|1|2})" },

    -- Attention.
    { "y = scaled_dot_product_attention(x, $r, $r, is_causal={true|false}, scale={none|0.3})", rank = 4 },
    {
        "%t = transpose($r, -2, -1); %s = matmul(x, %t); %z = {div|mul}(%s, 2.0); %p = softmax(%z, -1); "
            .. "y = matmul(%p, x)",
    },
    {
        "%t = transpose($r, -2, -1); %s = matmul(x, %t); %o = ones_like(%s, dtype=bool); %m = triu(%o, 1); "
            .. "%z = masked_fill(%s, %m, {-inf|-10000.0}); %p = softmax(%z, -1); y = matmul(%p, $r)",
    },
    {
        "input %k: $dtype$shape; input %v: $dtype$shape; input %m: $dtype[{$lead|} 1]; %t = transpose(%k, -2, -1); "
            .. "%s = matmul(x, %t); %z = {div|mul}(%s, {2.0|-0.5}); {%a = add(%z, %m); %p = softmax(%a, -1)|"
            .. "%p = softmax(%z, -1)}; y = matmul(%p, %v)",
        rank = 4,
    },
    {
        HEADS
            .. "input %m: $dtype[{1, 1, $d,|1, 1, 1,|$d,|} $d]; %s = matmul(%q, %t); "
            .. "{%z = div(%s, 3.0); %a = add(%z, %m)|"
            .. "%z = mul(%s, 0.3); %a = add(%z, %m)|%a = add(%s, %m)|%a = div(%s, 3.0)}; %p = softmax(%a, -1); "
            .. "y = matmul(%p, %v)",
        rank = 4,
    },
    {
        HEADS
            .. "input %m: bool[1, 1, $d, $d] = randint(0, 2, seed=$seed); %s = matmul(%q, %t); "
            .. "%n = full([], 2.0, dtype=$dtype); %z = div(%s, %n); %low = full([], {-10000.0|-1.0}, dtype=$dtype); "
            .. "%a = where(%m, %z, %low); %p = softmax(%a, -1); y = matmul(%p, %v)",
        rank = 4,
    },
    {
        HEADS
            .. "input %m: $dtype[1, 1, $d, $d]; %e = mul(%q, 0.5); %f = mul(%t, {0.5|0.25}); %s = matmul(%e, %f); "
            .. "%a = add(%s, %m); %p = _safe_softmax({%s|%a}, -1); y = matmul(%p, %v)",
        rank = 4,
    },
    { "%t = transpose($r, 1, 2); %s = bmm(x, %t); %p = softmax(%s, -1); y = bmm(%p, $r)", rank = 3 },
    { "%h = unflatten(x, -1, [2, -1]); y = transpose(%h, 1, 2)", rank = 3 },
    { "%h = transpose(x, 1, 2); y = flatten(%h, 2)", rank = 4 },
    { "y = repeat_interleave(x, 2, $dim)" },

    -- Images.
    {
        "{const|input} %w: $dtype[{4|8}, $d, {1|3}, {1|3}]; %h = conv2d(x, %w, none, [{1|2}], [1]); y = "
            .. ACTIVATION
            .. "(%h)",
        rank = 4,
    },
    {
        CHANNELS
            .. "const %w: $dtype[$d, 1, 3, 3]; %h = conv2d(x, %w, none, [1], [1], [1], $d); "
            .. "%n = batch_norm(%h, %g, %s, none, none, true, 0.1, 1e-05, false); y = add(%n, $r)",
        rank = 4,
    },
    { CHANNELS .. "y = group_norm(x, {1|$d}, %g, %s)" },
    { "y = {max|avg}_pool2d(x, [{2|3}], [{1|2}], [{0|1}], ceil_mode={true|false})", rank = 4 },
    { "y = adaptive_avg_pool2d(x, [{1|2|3}, {1|3}])", rank = 4 },
    { "y = upsample_nearest2d(x, [{3|6}, {5|8}])", rank = 4 },
    { "y = upsample_bilinear2d(x, [{3|6}, {5|8}], {true|false})", rank = 4 },
    { "y = contiguous(x, memory_format=channels_last)", rank = 4 },
    { 'y = pad(x, [{0|1|2}, {1|-1|3}], "{constant|constant|reflect|replicate|circular}")' },

    -- Movement.
    { "y = transpose(x, 0, -1)" },
    { "y = flatten(x, 0, 1)" },
    { "y = slice(x, $dim, {0|1}, {none|-1}, {1|1|2})" },
    { "y = {cat|stack}([x, $r{|, x}], $dim)" },
    { "y = roll(x, [{1|-2}], [$dim])" },
    { "y = flip(x, [$dim])" },
    { INDEX .. "y = index_select(x, -1, %i)" },
    { INDEX .. "y = index_add(x, -1, %i, $r)" },
    { "%i = argmax(x, -1, true); y = gather($r, -1, %i)" },

    -- What Inductor's patterns look for.
    { SQUARE .. "%p = matmul(x, %w); %q = matmul($r, %v); y = add(%p, %q)", setting = "max-autotune" },
    { SQUARE .. "%p = matmul(x, %w); %q = matmul(x, %v); y = cat([%p, %q], {0|-1})" },
    { SQUARE .. "%p = matmul(x, %w); y = matmul(%p, %v)" },
    { SQUARE .. "input %b: $dtype[{$c|1}]; %p = mm(x, %w); y = add({%p, %b|%b, %p|%p, $r}, alpha={1|1|2})" },
    { SQUARE .. "%p = addmm($r, x, %w, beta={0|1|0.5}, alpha={1|2}); y = " .. ACTIVATION .. "(%p)" },
    { "%p, %q = chunk(x, 2, $dim); y = cat([{%p, %q|%q, %p}], $dim)" },
    { "%p, %q = split_with_sizes(x, [1, $c - 1], -1); y = cat([{%p, %q|%p, %q|%q, %p}], -1)" },
    { "%h = cat([x, $r], -1); %p, %q = split_with_sizes(%h, [$c, $c], -1); y = " .. BINARY .. "(%p, %q)" },
    { "%v = var(x, [$dim], correction={0|1}); %s = std(x, [$dim], correction={0|1}); y = add(%v, %s)" },
    { "%e = exp(x); %s = sqrt(%e); y = reciprocal(%s)" },
    { "%e = exp($r); y = addcdiv(x, $r, %e, value={1|-0.1})" },
    { "%h = cat([x, $r], 1); %s = slice(%h, 1, 0, {1|$d|-1}); y = cat([%h, %s], 1)" },
    { "%o = full_like(x, {1|2|0.5}); %s = cumsum(%o, $dim); y = mul(x, %s)" },
    { "%o = {zeros|ones}_like(x); y = {add|sub|mul}({x, %o|%o, x})" },
    { "%z = {mul|div}(x, {2.0|-0.5|8}); y = softmax(%z, $dim)" },
    { "%e = abs(x); %s = sqrt(%e); %p = add(%s, 1); y = reciprocal(%p)" },
    { "%t = transpose(x, 0, -1); %u = {clone|alias|contiguous}(%t); y = transpose(%u, 0, -1)" },
    { "%s = slice($r, $dim, 0, 1); y = slice_scatter(x, %s, $dim, 0, 1)" },
    { "y = slice_scatter(x, $r, $dim, 0, none)" },
    { CHANNELS .. "y = batch_norm(x, %g, %s, %mean, %var, false, 0.1, 1e-05, false)" },
    { "%h = _to_copy(x, dtype={f16|bf16|f64}); y = _to_copy(%h, dtype=$dtype)", casts = true },

    -- What it folds and packs when the weights are frozen.
    {
        CONSTANT_LINEAR .. "const %s: $dtype[{$k|1|}]; %h = linear(x, %w, {%b|none}); y = {add|sub|mul|div}(%h, %s)",
        setting = "freezing",
    },
    {
        "const %w: $dtype[$c, $c]; const %v: $dtype[$c, $c]; const %u: $dtype[$c, $c]; %p = linear(x, %w); "
            .. "%q = linear(x, %v); %o = linear(x, %u); y = addcmul(%p, %q, {%o|%p})",
        setting = "freezing",
    },
    {
        CONSTANT_CONVOLUTION .. "const %s: $dtype[{$d, 1, 1|1|$c}]; %z = {add|sub|mul|div}(%h, %s); y = relu(%z)",
        rank = 4,
        setting = "freezing",
    },
    {
        CONSTANT_CONVOLUTION .. "%z = {add|sub|add_}(%h, {x|$r}); y = " .. ACTIVATION .. "(%z)",
        rank = 4,
        setting = "freezing",
    },
    {
        CONSTANT_CONVOLUTION
            .. "const %m: $dtype[$d]; const %v: $dtype[$d] = full(1.5); "
            .. "y = batch_norm(%h, {%b|none}, {%m|none}, %m, %v, false, 0.1, 1e-05, false)",
        rank = 4,
        setting = "freezing",
    },

    -- Mixed precision as autocast writes it, and quantization.
    {
        LINEAR
            .. "%h = _to_copy(x, dtype=bf16); %u = _to_copy(%w, dtype=bf16); %p = linear(%h, %u); "
            .. "%f = _to_copy(%p, dtype=f32); y = softmax(%f, -1)",
        casts = true,
    },
    {
        "%s = mul(x, {1|16}); %l = clamp(%s, -400, 400); %q = _to_copy(%l, dtype={f8e4m3fn|f8e5m2}); "
            .. "y = _to_copy(%q, dtype=$dtype)",
        casts = true,
    },
    {
        "%s = mul(x, 8); %n = round(%s); %l = clamp(%n, 0, 127); %q = _to_copy(%l, dtype={i8|u8|u16|u32}); "
            .. "y = _to_copy(%q, dtype=$dtype)",
    },
    {
        "input %w: i8[$k, $c] = randint(-9, 9, seed=$seed); input %s: $dtype[$k]; %u = _to_copy(%w, dtype=$dtype); "
            .. "%p = linear(x, %u); y = mul(%p, %s)",
    },

    -- Buffers, caches and optimisers.
    { "input %m: $dtype$shape; %u = lerp_(%m, x, 0.1); y = sub(x, {%m|%u})", writes = true },
    { "input %m: $dtype$shape; %old = clone(%m); %u = {copy_|add_|mul_}(%m, x); y = add(%old, %m)", writes = true },
    {
        "input %cache: $dtype[2, $lead $c]; input %i: i64[1] = [{0|1}]; %new = unsqueeze(x, 0); "
            .. "%u = index_copy_(%cache, 0, %i, %new); y = sum(%cache, [0])",
        writes = true,
    },
    { "y = mul(x, 2); %s = select(y, $dim, {0|-1}); %u = {zero_|neg_|relu_|exp_}(%s)", writes = true },
    {
        CHANNELS
            .. "y, _, _, %m, %v = _native_batch_norm_legit_functional(x, %g, %s, %mean, %var, true, 0.1, 1e-05); "
            .. "%a = copy_(%mean, %m); %b = copy_(%var, %v)",
        writes = true,
    },

    -- Control flow.
    {
        "region %yes(v: $dtype$shape) <; w = "
            .. ACTIVATION
            .. "(v); output w; >; region %no(v: $dtype$shape) <; w = cumsum(v, $dim); output w; >; "
            .. "input %p: bool[] = {true|false}; %z = clone(x, memory_format=contiguous_format); "
            .. "y = cond(%p, %yes, %no, [%z])",
        is_rare = true,
    },
    {
        "region %test(i: i64[], v: $dtype$shape) <; goes_on = lt(i, {0|1|3}); output goes_on; >; "
            .. "region %body(i: i64[], v: $dtype$shape) <; j = add(i, 1); w = tanh(v); output j, w; >; "
            .. "input %i: i64[] = 0; %z = contiguous(x); _, y = while_loop(%test, %body, [%i, %z])",
        is_rare = true,
    },
    {
        "region %step(h: $dtype[$c], v: $dtype[$c]) <; s = "
            .. BINARY
            .. "(h, v); g = tanh(s); o = mul(g, v); output g, o; >; "
            .. "input %h: $dtype[$c]; _, y = scan(%step, [%h], [x])",
        rank = 2,
        is_rare = true,
    },
}
