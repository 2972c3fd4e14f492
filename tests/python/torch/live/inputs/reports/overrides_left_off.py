"""After the call, the overrides of tensor subclasses are on again."""

import torch


@torch.compile(backend="eager")
def plain_sum(x):
    with torch._C.DisableTorchFunctionSubclass():
        switch = torch._C._EnableTorchFunction()
        del switch
    return x.sum()


plain_sum(torch.ones(2))
result = torch._C._is_torch_function_enabled()
print(result)
