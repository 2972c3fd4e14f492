"""Each case checks what `execute` gives against PyTorch. tgdb then gets each as a graph."""

import torch
from nvfuser_direct import DataType, FusionDefinition
from torch.nn import functional


def case(define, expected, *inputs):
    with FusionDefinition() as fd:
        handles = [
            fd.from_pytorch(x) if torch.is_tensor(x) else fd.define_scalar(dtype=DataType.Double)
            for x in inputs
        ]
        for output in define(fd.ops, *handles):
            fd.add_output(output)
    torch.testing.assert_close(fd.execute(list(inputs)), expected)


x, y = torch.randn(3, 4, device="cuda"), torch.randn(4, 3, device="cuda").t()
h, i, at = x.bfloat16(), torch.tensor([-7, 7, 5, -1]), torch.tensor([2, 0, 2])

case(
    lambda ops, h, i: [
        h + h,
        -h,
        ops.abs(h),
        ops.mul(i, 0.5),
        ops.exp(i),
        ops.where(h > 0, 1.0, 2.0),
    ],
    [
        h.float() * 2,
        -h.float(),
        h.abs(),
        i.double() / 2,
        i.float().exp(),
        (2 - 1 * (h > 0)).double(),
    ],
    h,
    i,
)
case(
    lambda ops, i: [
        ops.div(i, 2),
        ops.truediv(i, 2),
        ops.mod(i, 2),
        ops.remainder(i, 2),
        ops.logical_right_shift(i, 62),
        ops.logical_right_shift(i, 64),
    ],
    [
        torch.tensor(row)
        for row in (
            [-3, 3, 2, 0],
            [-3.5, 3.5, 2.5, -0.5],
            [-1, 1, 1, -1],
            [1, 1, 1, 1],
            [3, 0, 0, 3],
            [0, 0, 0, 0],
        )
    ],
    i,
)
case(
    lambda ops, x, y, s: [
        2 - x * (s + 1) / ops.size(x, 1),
        ops.maximum(x, s),
        ops.clamp(y, None, s),
        ops.lerp(x, y, s),
        ops.addcmul(x, y, y, s),
    ],
    [2 - x * 1.25 / 4, x.clamp(min=0.25), y.clamp(max=0.25), x.lerp(y, 0.25), x + y * y / 4],
    x,
    y,
    0.25,
)
case(
    lambda ops, x: [
        *ops.var_mean(x, [1]),
        ops.var(x, axes=[0], correction=0),
        ops.sum(x),
        ops.max(x, 1, True),
        ops.prod(x, [0, 1]),
        ops.cumsum(x, dim=1),
    ],
    [x.var(1), x.mean(1), x.var(0, correction=0), x.sum(), x.amax(1, True), x.prod(), x.cumsum(1)],
    x,
)
case(
    lambda ops, x, y: [
        ops.pad(x, [1, 0, 0, -1], 9.0),
        ops.slice(x, [1, 0], [9, 3]),
        ops.cat([x, y], dim=-1),
        ops.view(y, original_shape=[3, 4], new_shape=[2, -1]),
        ops.reshape(x, [3, 4], [12]),
        ops.broadcast_in_dim(ops.sum(x, [1]), output_shape=x.shape(), broadcast_dims=[0]),
        ops.squeeze(ops.broadcast(x, [False, True, False]), [1]),
        ops.stride_order(x, [0, 1]),
        ops.matmul(x, ops.permute(y, [1, 0])),
        ops.linear(x, y),
    ],
    [
        functional.pad(x[:2], [1, 0], value=9),
        x[1:, :3],
        torch.cat([x, y], 1),
        y.reshape(2, 6),
        x.flatten(),
        x.sum(1, True).expand(3, 4),
        x,
        x,
        x @ y.t(),
        x @ y.t(),
    ],
    x,
    y,
)
case(
    lambda ops, x, at: [
        ops.index_select(x, at, dim=1),
        ops.take_along_axis(x, ops.reshape(at, [3, 1]), 1),
        ops.embedding_fwd(at, x),
        ops.iota(at.size(0), 1, 2),
        ops.full([2], 3, DataType.Half),
        ops.triu(x, 1),
    ],
    [
        x[:, at],
        x.gather(1, at[:, None]),
        x[at],
        torch.tensor([1, 3, 5]),
        torch.full([2], 3.0).half(),
        x.triu(1),
    ],
    x,
    at,
)
q = torch.randn(1, 2, 3, 8)
case(
    lambda ops, q: ops.sdpfa_fwd(q, q, q, None, True, None)[:1],
    [functional.scaled_dot_product_attention(q, q, q, is_causal=True)],
    q,
)
bias, mask = torch.randn(1, 2, 3, 3), torch.ones(1, 1, 3, 3, dtype=torch.bool).triu()
case(
    lambda ops, q, bias, mask: [
        ops.sdpfa_fwd(q, q, q, bias, mask, 0.0, False, 0.5)[0],
        ops.sdpfa_fwd(q, q, q, None, None, 0.0)[0],
    ],
    [
        functional.scaled_dot_product_attention(q, q, q, bias.where(mask, -torch.inf), scale=0.5),
        functional.scaled_dot_product_attention(q, q, q),
    ],
    q,
    bias,
    mask,
)
case(
    lambda ops, k: [
        ops.cumsum(k, 0),
        ops.cumprod(k, dim=0),
        ops.cummax(k, 0),
        ops.cummin(k, 0, ops.size(k, 0)),
    ],
    [
        torch.tensor(row, dtype=torch.int32)
        for row in ([5, 3, -(2**31) + 2], [5, -10, 10], [5, 5, 2**31 - 1], [3, -2, -2])
    ],
    torch.tensor([5, -2, 2**31 - 1], dtype=torch.int32),
)
case(
    lambda ops, x: [ops.cast(x, DataType.Float8_e4m3fn)],
    [x.to(torch.float8_e4m3fn)],
    x,
)


class Swap(FusionDefinition):
    def definition(self):
        a = self.define_tensor(symbolic_sizes=[-1, -1], contiguous=[True, True])
        b = self.define_tensor(sizes=[3, 4], strides=[1, 3], dtype=DataType.Float)
        self.add_output(b, a)
        self.add_output(a, alias_input=b)
        self.add_output(self.ops.reshape(a, self.define_vector([self.define_constant(12)])))

    def schedule(self):
        self.sched.merge(None, 0)


a, b = x.clone(), y.clone()
torch.testing.assert_close([*Swap().execute([a, b]), a, b], [x.flatten(), y, x])

z = torch.tensor([1 + 2j, 3 - 1j])
with FusionDefinition() as fd:
    given = fd.from_pytorch(z)
    fd.add_output(fd.ops.imag(given))
    fd.add_output(-given, given)
torch.testing.assert_close([*fd.execute([z]), z.real], [*torch.tensor([[2.0, -1], [-1, -3]])])

with FusionDefinition() as fd:
    given = fd.from_pytorch(a)
    fd.add_output(-given, given)
    fd.add_output(given)
torch.testing.assert_close(fd.execute([a]), [-y])

with FusionDefinition() as fd:
    fd.add_output(fd.ops.neg(fd.define_tensor([-1], [True], DataType.Int)))
fd.validate([torch.arange(300)])
