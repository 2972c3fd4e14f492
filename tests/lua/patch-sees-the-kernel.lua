-- RUN: tgdb lua %s |& FileCheck %s
-- CHECK: {{^}}// k0_{{[[:alnum:]_]+}} on cuda: y z{{$}}
local tg = require "tg"

tg.patch_kernel {
    name = "describe",
    edit = function(kernel)
        local first, second = kernel.nodes[1].name, kernel.nodes[2].name
        return ("// %s on %s: %s %s\n"):format(kernel.name, kernel.target, first, second) .. kernel.source
    end,
}
local graph = tg.parse "tg 1\ninput x: f32[2] = ones()\ny = exp(x)\nz = abs(y)\noutput z"
print(tg.lower(graph, { on = "cuda" }).text)
