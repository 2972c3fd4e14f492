"""Checks that the process's switches are as a new one has them, and then changes them."""

import sys

import torch

backends = torch.backends
assert torch.get_float32_matmul_precision() == "highest"
assert backends.cuda.matmul.fp32_precision == backends.mkldnn.conv.fp32_precision == "none"
assert backends.cudnn.allow_tf32
assert not backends.cuda.matmul.allow_fp16_accumulation
assert not torch.is_deterministic_algorithms_warn_only_enabled()
assert torch.tensor(1e-40) * 1 > 0

exec(sys.argv[1])
backends.cuda.matmul.allow_fp16_accumulation = True
torch.set_flush_denormal(True)
torch.compile(lambda x: x @ x)(torch.ones(2, 2))
