# A kernel that kills the process is named, and its inputs are saved as they were in that call.
# REQUIRES: torch
# RUN: exits 1 tgdb diff %s --json > found.json
# RUN: json '.verdict == "crash"' '.call == 2' '.kernel | startswith("cpp_fused")' < found.json
# RUN: jq -r .saved found.json | xargs tgdb run | grep -F '[41.0, 42.0]'
import torch
import torch._inductor.config


def stretch_rows(graph):
    (node,) = graph.find_nodes(op="call_function", target=torch.ops.aten.index.Tensor)
    with graph.inserting_before(node):
        rows = graph.call_function(torch.ops.aten.mul.Tensor, (node.args[1][0], 1 << 44))
    node.update_arg(1, [rows])


torch._inductor.config.post_grad_custom_post_pass = stretch_rows
torch._inductor.config.assert_indirect_indexing = False


@torch.compile
def look_up(table, rows):
    return table[rows] + 1


large_table = torch.arange(50000.0)
for row in (0, 1):
    large_table.data += 20
    look_up(large_table, torch.tensor([0, row]))
