"""Usage: quantized_ops.py DEVICE. Compiles one function for each family of ops on narrow dtypes,
with all the forms that PyTorch has on that device."""

import sys

import torch
import torch.ao.quantization.fx._decomposed
from torch.nn.functional import ScalingType, scaled_mm

aten, quantized = torch.ops.aten, torch.ops.quantized_decomposed
E4M3, E5M2, BF16, F32 = torch.float8_e4m3fn, torch.float8_e5m2, torch.bfloat16, torch.float32
torch.set_default_device(sys.argv[1])
is_gpu = sys.argv[1] != "cpu"
K = 512
has_v2 = torch.__version__ >= "2.12"  # before that, Dynamo cannot trace scaled_mm


def scales(*shape):
    return torch.rand(shape) + 0.5


def scaled_products(x, w, one, rows, columns, bias):
    a, b = x.to(E4M3), w.to(E4M3).t()
    line = ScalingType.RowWise
    return [
        torch._scaled_mm(a, b, one, one, out_dtype=F32),
        torch._scaled_mm(x.to(E5M2), b, one, one, bias, out_dtype=BF16, use_fast_accum=True),
        torch._scaled_mm(a, b, one, one, out_dtype=E4M3),
        torch._scaled_mm(a, b, rows, columns, out_dtype=BF16),
        has_v2 and scaled_mm(a, b, rows, line, columns, line, bias=bias),
    ]


def block_products(x, w, of_rows, of_columns, of_squares):
    a, b = x.to(E4M3), w.to(E4M3).t()
    line, square = ScalingType.BlockWise1x128, ScalingType.BlockWise128x128
    return [
        torch._scaled_mm(a, b, of_rows.t(), of_squares.t(), out_dtype=BF16),
        has_v2 and scaled_mm(a, b, of_rows.t(), line, of_columns.t(), line),
        has_v2 and scaled_mm(a, b, of_rows.t(), line, of_squares.t(), square),
    ]


def grouped_products(x, batch, ends):
    return [
        torch._grouped_mm(x, batch.mT, ends),
        torch._grouped_mm(batch, x.t(), ends),
        torch._grouped_mm(x.t(), x, ends),
        torch._grouped_mm(batch, batch.mT),
    ]


def scaled_grouped_products(x, batch, ends, of_rows, of_batch, of_groups):
    a, b, turned = x.to(E4M3), batch.to(E4M3), x.t().contiguous().to(E4M3)
    return [
        torch._scaled_grouped_mm(a, b.mT, of_rows, of_batch, ends, out_dtype=BF16),
        torch._scaled_grouped_mm(turned, turned.t(), of_groups, of_groups, ends, out_dtype=BF16),
    ]


def weight_products(x, bytes_, nibbles, of_rows, pairs):
    if is_gpu:
        both = (nibbles[:, ::2] << 4 | nibbles[:, 1::2]).byte()
        packed, product = aten._convert_weight_to_int4pack(both, 4), aten._weight_int4pack_mm
    else:
        packed = aten._convert_weight_to_int4pack_for_cpu(nibbles, 1)
        product = aten._weight_int4pack_mm_for_cpu
    return [
        packed,
        product(x, packed, 32, pairs),
        aten._weight_int8pack_mm(x, bytes_, of_rows),
        torch._int_mm(bytes_, bytes_.t()),
    ]


def quantization(x, of_rows, zeros, of_groups):
    signed, unsigned = (-128, 127, torch.int8), (0, 255, torch.uint8)
    scale, zero = quantized.choose_qparams.tensor(x, 0, 255, 1e-7, torch.uint8)
    of_tokens = quantized.choose_qparams_per_token_asymmetric(x, torch.int8)
    groups = of_groups, torch.ones_like(of_groups), -8, 7, torch.int8, 16
    whole = quantized.quantize_per_tensor(x, 0.013, 3, *signed)
    chosen = quantized.quantize_per_tensor.tensor(x, scale, zero, *unsigned)
    channels = quantized.quantize_per_channel(x, of_rows, zeros, 0, *signed)
    tokens = quantized.quantize_per_token(x, *of_tokens, *signed)
    grouped = quantized.quantize_per_channel_group(x, *groups)
    return [
        quantized.dequantize_per_tensor(whole, 0.013, 3, *signed, out_dtype=BF16),
        quantized.dequantize_per_tensor.tensor(chosen, scale, zero, *unsigned),
        quantized.dequantize_per_channel(channels, of_rows, zeros, 0, *signed),
        quantized.dequantize_per_token(tokens, *of_tokens, *signed, F32),
        quantized.dequantize_per_channel_group(grouped, *groups, F32),
        quantized.quantize_per_tensor(x, 0.25, 0, -448, 448, E4M3),
        *quantized.choose_qparams_symmetric.tensor(x, -127, 127, 1e-7, torch.int8),
    ]


def bits(x):
    """Microscaling takes its scales from the exponents."""
    exponents = (x.abs().amax(1, keepdim=True).view(torch.int32) >> 23 & 255) - 8
    narrow = (x / (exponents << 23).view(F32)).clamp(-448, 448).to(E4M3)
    codes = narrow.view(torch.uint8)
    return [
        exponents.byte().view(torch.float8_e8m0fnu),
        codes.view(torch.int64).view(torch.uint64),
        x.bfloat16().view(torch.uint8),
    ]


x, w = torch.randn(128, K), torch.randn(256, K)
tokens, experts = torch.randn(96, 32, dtype=BF16), torch.randn(4, 48, 32, dtype=BF16)
ends = torch.tensor([64, 64, 80, 96], dtype=torch.int32)
calls = {
    scaled_products: (x, w, scales(), scales(128, 1), scales(1, 256), scales(256).bfloat16()),
    grouped_products: (tokens, experts, ends),
    weight_products: (
        x[:8].bfloat16(),
        torch.randint(-128, 128, (112, K), dtype=torch.int8),
        torch.randint(0, 16, (112, K), dtype=torch.int32),
        scales(112).bfloat16(),
        torch.randn(K // 32, 112, 2, dtype=BF16),
    ),
    quantization: (x[:8, :64] * 1, scales(8).double() / 50, torch.arange(8), scales(8, 4)),
    bits: (x[:8, :32] * 1,),
}
if is_gpu:
    del calls[quantization]  # PyTorch cannot compile its choose_qparams there
    calls[block_products] = x, w, scales(4, 128), scales(4, 256), scales(2, 4)
    calls[scaled_grouped_products] = tokens, experts, ends, scales(96), scales(4, 48), scales(128)
for function, inputs in calls.items():
    if function.__name__ in (sys.argv[2:] or [function.__name__]):
        torch.compile(function, fullgraph=True)(*inputs)
