-- A patch that spoils only fused kernels is named together with the fusion.
-- RUN: tgdb lua %s
local tg = require "tg"

tg.patch_kernel {
    name = "wrong-when-fused",
    edit = function(kernel)
        return kernel.source:find "sinf" and (kernel.source:gsub("cosf", "sinf"))
    end,
}
local graph = tg.parse "tg 1\ninput x: f32[5] = randn(seed=1)\na = sin(x)\nb = cos(a)\noutput b\n"
local found = tg.bisect(graph, { on = "cpu" })
assert(found.pass == "emit" and found.rule == "wrong-when-fused" and found.subject == found.kernel)
assert(found.together_with[1].pass == "fuse" and found.together_with[1].rule == "inline-producer")
