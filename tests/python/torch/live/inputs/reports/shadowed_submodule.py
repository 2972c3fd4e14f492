"""An entry in the module's own dict hides its child, so the second call gives [0, 2]."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.activation = torch.nn.Tanh()

    def forward(self, x):
        return self.activation(x)


net = Net()
compiled = torch.compile(net, backend="aot_eager")
x = torch.tensor([-1.0, 2.0])
compiled(x)
vars(net)["activation"] = torch.nn.ReLU()
result = compiled(x)
print(result)
