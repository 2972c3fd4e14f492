"""Each way to give the compiler a setting."""

import torch
import torch._inductor.config


@torch.compile(dynamic=True, options={"cpp.inject_relu_bug_TESTING_ONLY": "accuracy"})
def rectify(x):
    return x.relu()


@torch.compile(mode="max-autotune-no-cudagraphs")
def double(x):
    return x * 2


x = torch.randn(8)
rectify(x)
double(x)
torch._inductor.config.post_grad_fusion_options["batch_linear_post_grad"] = {}
torch.compile(lambda x: x - 1, backend="aot_eager")(x)
raise KeyError(7)
