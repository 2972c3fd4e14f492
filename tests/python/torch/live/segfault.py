# A kernel that kills the process is named, and its inputs are saved.
# REQUIRES: torch
# RUN: exits 1 tgdb diff %s --json | json '.verdict == "crash"' '.call == 2' \
# RUN:   '.kernel | startswith("cpp_fused")' '.saved | endswith(".tg")'
import torch
import torch._inductor.config

torch._inductor.config.assert_indirect_indexing = False


@torch.compile
def look_up(table, rows):
    return table[rows] + 1


for row in (1, 1 << 44):
    look_up(torch.ones(8), torch.tensor([0, row]))
