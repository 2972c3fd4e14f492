-- Random chains of the blocks that models are made of. A block takes X to Y, both [rows, columns],
-- and may give SIDE as another output. In its text, # is its number, T the dtype, and C the columns.
local graphs = {}

graphs.blocks = {
    linear = "input w#: T[C, C]\ninput b#: T[C]\nl# = addmm(b#, X, w#)\nY = mul(l#, 0.1234567)",
    norm = "input g#: T[C]\ninput b#: T[C]\nY = layer_norm(X, [C], g#, b#)",
    gelu = "Y = gelu(X)",
    residual = "input r#: T[R, C]\ns# = sub(X, r#)\nt# = tanh(s#)\nY = add(X, t#, alpha=0.5)",
    attention = "k# = t(X)\ns# = mm(X, k#)\nf# = ones([R, R], dtype=bool)\nu# = triu(f#, 1)\n"
        .. "m# = masked_fill(s#, u#, -inf)\np# = softmax(m#, -1)\nY = mm(p#, X)",
    sharp = "s# = mul(X, 400)\nSIDE = softmax(s#, -1)\nY = neg(X)",
    centre = "m# = mean(X, [1], true)\nY = sub(X, m#)",
    spread = "o# = add(X, 300)\nv# = var(o#, [1], keepdim=true)\nd# = add(v#, 1)\nY = div(X, d#)",
    peak = "a# = abs(X)\nn# = sub(-1, a#)\nm# = amax(n#, [1], true)\nY = add(X, m#)",
    steps = "q# = div(X, 0.375, rounding_mode=\"floor\")\nr# = remainder(X, 0.75)\nY = add(r#, q#, alpha=0.25)",
    scan = "c# = cumsum(X, 1)\nY = mul(c#, 0.25)",
    halves = "a# = slice(X, 1, 0, 5)\nb# = slice(X, 1, 5)\nn# = neg(b#)\nY = cat([n#, a#], 1)",
    turn = "s# = t(X)\nd# = reshape(s#, [R, C])\nY = sigmoid(d#)",
    write = "o# = clone(X)\nv# = select(o#, 0, 1)\nw# = add_(v#, 1)\nY = sin(o#)",
    holes = "h# = gt(X, 0.5)\nn# = masked_fill(X, h#, nan)\nr# = relu(n#)\nm# = amax(n#, [0], true)\n"
        .. "SIDE = cat([r#, m#])\nY = cos(X)",
    ties = "d# = mul(X, 2)\ne# = round(d#)\nh# = div(e#, 2)\nr# = round(h#)\nl# = lt(r#, 0)\n"
        .. "a# = argmax(r#, 1, true)\nSIDE = add(a#, l#)\nY = add(X, r#, alpha=-0.5)",
    zeros = "z# = mul(X, 0)\np# = add(z#, 0)\nSIDE = reciprocal(p#)\nY = silu(X)",
}

local names = {}
for name in pairs(graphs.blocks) do
    names[#names + 1] = name
end
table.sort(names)

local function shuffled_blocks(needed)
    local chosen = {}
    for k = 1, math.random(3, 5) do
        chosen[k] = names[math.random(#names)]
    end
    if needed then
        table.insert(chosen, math.random(#chosen + 1), needed)
    end
    return chosen
end

--- Gives the text of a graph, and of its twin that computes in f64 from the same inputs.
function graphs.random(dtype, needed)
    local words = { T = dtype, R = math.random(5, 20), C = ({ 13, 32, 67, 130 })[math.random(4)], X = "x" }
    local lines, outputs = { "tg 1", ("input x: T[R, C]"):gsub("%u", words) .. "" }, {}
    for number, name in ipairs(shuffled_blocks(needed)) do
        words.Y, words.SIDE = "y" .. number, "side" .. number
        lines[#lines + 1] = graphs.blocks[name]:gsub("#", number):gsub("%f[%u]%u+", words)
        outputs[#outputs + 1] = graphs.blocks[name]:find "SIDE" and words.SIDE or nil
        words.X = words.Y
    end
    outputs[#outputs + 1] = words.X
    local text = table.concat(lines, "\n") .. "\noutput " .. table.concat(outputs, ", ") .. "\n"
    text = text:gsub("input [^\n]*", function(line)
        return ("%s = randn(seed=%d)"):format(line, math.random(1 << 30))
    end)
    return text, (text:gsub("input (%w+)([^\n]*)", "input narrow_%1%2\n%1 = _to_copy(narrow_%1, dtype=f64)"))
end

return graphs
