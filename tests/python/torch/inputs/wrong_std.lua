require("tg").rule {
    name = "biased-std",
    pass = "decompose",
    op = "std",
    rewrite = function(node, b)
        return b:mul(node, 0.99)
    end,
}
