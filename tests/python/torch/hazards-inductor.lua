-- After a round trip through a .tg file, each hazard gets the verdict that inductor.tsv has for this
-- version of PyTorch, and each failure its node and its layer.
-- REQUIRES: torch-2.13 || torch-2.16
-- RUN: "$TGDB_PYTHON" -c 'import torch; print(torch.__version__)' > version
-- RUN: tgdb lua %s %S/inputs/hazards 0
-- RUN: tgdb lua %s %S/inputs/hazards 1
local tg = require "tg"

local allowed = { fine = "exact noise", ["bug or crash"] = "bug crash" }
local causes = {
    argmax_transposed = "argmax, lowering: aten.argmax.default",
    clone_storage_offset = "mul, graph pass: remove_noop_ops",
    copy_before_mutation = "copy_, graph pass: remove_noop_ops",
    cumsum_explicit_dtype = "cumsum, pattern: pointless_cumsum_replacement",
    float_floor_divide = "div, lowering: aten.div.Tensor_mode",
    index_int32_overflow = "mul, vectorisation: nil",
    mutated_local_buffer = "nil, fusion: nil",
    overlap_shift_copy = "copy_, graph pass: reinplace_inplaceable_ops",
    signed_zero_add = "add, graph pass: constant_fold_uniform_value",
    tiled_tail_store = "nil, vectorisation: nil",
    uint8_abs_promotion = "sum_1, lowering: aten.sum.default",
    variance_accumulator = "std, decomposition: aten.std.correction",
}
local version = io.open("version"):read("a"):match "^%d+%.%d+"
local number, judged = 0, 0
for line in io.lines(arg[1] .. "/inductor.tsv") do
    local name, older, newer = line:match "^(%S+)\t([^\t]+)\t([^\t]+)"
    local expected = ({ ["2.13"] = older, ["2.16"] = newer })[version]
    local blamed = expected ~= "fine" and causes[name]
    number = number + 1
    if name ~= "case" and expected ~= "-" and number % 2 == tonumber(arg[2]) then
        tg.load(("%s/%s.py"):format(arg[1], name)):save "case.tg"
        local found = (blamed and tg.bisect or tg.diff)(tg.load "case.tg", { on = "inductor" })
        local verdict, cause = found.verdict, ("%s, %s: %s"):format(found.node, found.pass, found.rule)
        assert(cause == (blamed or cause), ("%s is blamed on %s"):format(name, cause))
        assert((allowed[expected] or expected):find(verdict), ("%s is %s, not %s"):format(name, verdict, expected))
        if blamed and name == "uint8_abs_promotion" then
            assert(found.bisect_note:find "also goes away without aten.abs")
        end
        judged = judged + 1
    end
end
assert(judged >= 10)
