-- Prints a graph of 500 ops, of which torch-mlir cannot lower one.
local steps = { "tanh(X)", "add(X, w)", "mm(X, w)", "t(X)", "mul(X, 0.5)", "softmax(X, -1)", "relu(X)" }
print "tg 1\ninput v0: f32[8, 8] = randn(seed=1)\ninput w: f32[8, 8] = randn(seed=2)"
for i = 1, 500 do
    print(("v%d = %s"):format(i, (i == 317 and "lgamma(X)" or steps[i % #steps + 1]):gsub("X", "v" .. i - 1)))
end
print "output v500"
