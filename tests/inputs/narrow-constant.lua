local tg = require "tg"

tg.patch_kernel {
    name = "rounded-constant",
    edit = function(kernel)
        return (kernel.source:gsub("0%.12", "0.12f"))
    end,
}
