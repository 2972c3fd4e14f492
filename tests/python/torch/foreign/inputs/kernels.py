"""Usage: kernels.py [FAULT] [NAME...]. Hand-written Triton kernels in compiled functions.

Each is right, until a FAULT is planted: `relu` in Inductor's kernels around it, or `launch` in the
copy of it that Inductor compiles. With `packaged` or `wrapper`, the code runs without Python.
"""

import sys

import torch
import torch._inductor.codegen.wrapper as codegen
import triton
import triton.language as tl
from torch.library import triton_op, wrap_triton

device, backend = ("cuda", "inductor") if torch.cuda.is_available() else ("cpu", "aot_eager")
if "relu" in sys.argv:
    torch._inductor.config.triton.inject_relu_bug_TESTING_ONLY = "accuracy"
if "launch" in sys.argv:
    source_of = codegen.user_defined_triton_kernel_transitive_closure_source_code
    codegen.user_defined_triton_kernel_transitive_closure_source_code = lambda *args, **more: (
        source_of(*args, **more).replace("2 * tl.load", "3 * tl.load")
    )
    torch._inductor.config.fx_graph_cache = False
torch._inductor.config.cpp_wrapper = "wrapper" in sys.argv


@triton.jit
def twice_kernel(source, target, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, 2 * tl.load(source + at, mask=at < n), mask=at < n)


@triton.jit
def total_kernel(source, total, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(total, tl.sum(tl.load(source + at, mask=at < n, other=0)))


@triton.jit
def rows_kernel(source, target, n, BLOCK: tl.constexpr):
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        sums += tl.load(source + tl.program_id(0) * n + at, mask=at < n, other=0)
    tl.store(target + tl.program_id(0), tl.sum(sums))


def twice(x, kernel=twice_kernel):
    out = torch.empty_like(x)
    kernel[(triton.cdiv(x.numel(), 256),)](x, out, x.numel(), BLOCK=256)
    return out


@triton_op("kernels::twice_and_sine", mutates_args=())
def twice_and_sine(x: torch.Tensor) -> torch.Tensor:
    return twice(x, wrap_triton(twice_kernel)).sin()


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return twice(x)

    @staticmethod
    def backward(ctx, gradient):
        return twice(gradient.contiguous())


def raw(x):
    return twice(twice(x.sin().relu()).cos()).cumsum(0)


def after(x):
    return twice(x.sin()).relu()


def in_place(x):
    y = x.exp()
    twice_kernel[(4,)](y[1], y[1], 1000, BLOCK=256)
    return y + 1


def atomic(x):
    total = x.new_zeros(1)
    total_kernel[(triton.cdiv(x.numel(), 32),)](x.tanh(), total, x.numel(), BLOCK=32)
    return total


def through_op(x):
    return twice_and_sine(x.relu()) + 1


def autotuned(x):
    out = x.new_empty(len(x))
    tuned_kernel[(len(x),)](x.relu().sin(), out, x.shape[1])
    return out.cos()


def trained(x):
    return Twice.apply(x.sin()).tanh()


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(1000, 64)

    def forward(self, x):
        return twice_and_sine(self.linear(x).relu()).softmax(-1)


functions = [raw, after, in_place, atomic, through_op, trained]
if device == "cuda":  # Triton's interpreter cannot time a kernel
    choices = [triton.Config({"BLOCK": 32}, num_warps=1), triton.Config({"BLOCK": 256})]
    tuned_kernel = triton.autotune(choices, key=["n"])(rows_kernel)
    functions.append(autotuned)
if "packaged" in sys.argv:
    x = torch.randn(4, 1000, device=device)
    exported = torch.export.export(Model().to(device), (x,))
    torch._inductor.aoti_load_package(torch._inductor.aoti_compile_and_package(exported))(x)
    sys.exit()
for function in [x for x in functions if x.__name__ in sys.argv] or functions:
    compiled = torch.compile(function, backend=backend)
    for _ in range(2):
        result = compiled(torch.randn(4, 1000, device=device, requires_grad=function is trained))
        if result.requires_grad:
            result.square().sum().backward()
