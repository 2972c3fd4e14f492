import torch


@torch.compiler.nested_compile_region
def doubled(x):
    return x * 2


def program(x):
    x = torch.cond(x.sum() < 0, lambda x: x - 100, lambda x: x + 1, (x,))
    _, x = torch.while_loop(lambda k, x: k < 3, lambda k, x: (k + 1, x * 10), (torch.tensor(0), x))
    return doubled(doubled(x))


x = torch.tensor([1.0, 2.0])
torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))  # eager, so it gives no graph
torch.compile(program)(x)
