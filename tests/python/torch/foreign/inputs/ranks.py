"""Usage, on each of two ranks: ranks.py [fault]. Collectives and DTensor, forward and backward.

With `fault`, relu is wrong on rank 1 in the last function, where it only feeds a collective.
"""

import sys

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

dist.init_process_group("gloo")
mesh, rank = init_device_mesh("cpu", (2,)), dist.get_rank()
torch.manual_seed(0)
layers = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.Linear(16, 8))
model = parallelize_module(layers, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})
compiled = torch.compile(model)
for _ in range(2):
    compiled(torch.randn(4, 8, requires_grad=True)).square().sum().backward()


@torch.compile
def sharded(a, b):
    return (a @ b).redistribute(placements=[Replicate()]).tanh()


a = distribute_tensor(torch.randn(4, 8), mesh, [Shard(1)]).requires_grad_()
sharded(a, distribute_tensor(torch.randn(8, 6), mesh, [Shard(0)])).to_local().sum().backward()


@torch.compile
def exchanged(x):
    total = x.sin()
    dist.all_reduce(total)
    gathered = functional.all_gather_tensor(total * x, 0, mesh)
    return functional.reduce_scatter_tensor(gathered.relu(), "sum", 0, mesh) + 1


if rank == 1 and "fault" in sys.argv:
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
exchanged(torch.randn(4, 8) + rank)
dist.destroy_process_group()
