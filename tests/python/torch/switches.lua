-- An import keeps the precision however the script chose it, and leaves the worker as it was.
-- REQUIRES: torch
-- RUN: { tgdb lua %s %S/inputs/switches.py && tgdb export warns.tg -o repro.py && cat repro.py; } \
-- RUN:   |& FileCheck %s
-- CHECK: torch.use_deterministic_algorithms(True, warn_only=True)
local tg = require "tg"

local function check(statement, precision)
    local text = tg.load(arg[1], { args = { statement } }):text()
    assert(text:match 'option float32_matmul_precision = "(%a+)"' == precision, text)
    return text
end

check("backends.cuda.matmul.fp32_precision = 'tf32'", "high")
check("torch.set_float32_matmul_precision('medium')", "medium")
check("backends.fp32_precision = 'tf32'", "high")
check("backends.cudnn.conv.fp32_precision = 'ieee'", nil)
check("backends.cudnn.allow_tf32 = False", nil)
check("backends.cuda.matmul.allow_tf32 = True", "high")
tg.parse(check("torch.use_deterministic_algorithms(True, warn_only=True)", nil)):save "warns.tg"
check("pass", nil)
