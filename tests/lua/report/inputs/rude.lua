-- A kernel that does not compile, with a complaint that would be live in Markdown.
require("tg").patch_kernel {
    name = "<img src=y> @carol `",
    edit = function(kernel)
        local complaint = "\n#error <img src=x> @bob ``` [a](b) /home/alice/x.h\n"
        return kernel.source:find "erf" and kernel.source .. complaint or nil
    end,
}
