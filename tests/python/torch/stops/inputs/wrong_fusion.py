"""A planted fault: a sine becomes a cosine, but only if its loop is fused with a sigmoid's."""

from torch._inductor.scheduler import SchedulerNode

write_loop = SchedulerNode.codegen


def ops_in(loop, name):
    return [op for op in loop._body.root_block.graph.nodes if op.target == name]


def codegen(loop, *args):
    group = loop.scheduler.name_to_fused_node[loop.get_name()].get_nodes()
    is_fused = any(ops_in(other, "sigmoid") for other in group if other is not loop)
    sines = ops_in(loop, "sin") if is_fused else []
    for op in sines:
        op.target = "cos"
    try:
        return write_loop(loop, *args)
    finally:
        for op in sines:
            op.target = "sin"


SchedulerNode.codegen = codegen
