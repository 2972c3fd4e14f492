import torch

try:
    from nvfuser_direct import DataType, FusionDefinition
except ImportError:
    from nvfuser import DataType, FusionDefinition


def nvfuser_fusion(fd: FusionDefinition) -> None:
    T0 = fd.define_tensor(shape=[-1, 3], dtype=DataType.Float, is_cpu=False, contiguity=[True, True], stride_order=[1, 0])
    S1 = fd.define_scalar(0.25, dtype=DataType.Double)
    T2 = fd.ops.mul(T0, S1)
    T3 = fd.ops.relu(T2)
    T4 = fd.ops.sum(T3, dims=[0], keepdim=False)
    S5 = fd.ops.size(T0, dim=0)
    T6 = fd.ops.broadcast_in_dim(T4, shape=[S5, 3], broadcast_dims=[1])
    T7 = fd.ops.sub(T0, T6)
    T8 = fd.ops.max(T7, dims=[1], keepdim=False)
    fd.add_output(T8)


with FusionDefinition() as fd:
    nvfuser_fusion(fd)

inputs = [
    torch.tensor([7.0, 7.0, 1.0, 2.0, 2.0, 5.0, 4.0, 4.0, 4.0, 4.0, 1.0, 2.0], dtype=torch.float32).reshape([4, 3]).to("cuda"),
]
outputs = fd.execute(inputs)
