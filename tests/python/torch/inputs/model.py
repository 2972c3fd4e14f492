"""A small module with a buffer, compiled in the way that the arguments say."""

import sys

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.conv = torch.nn.Linear(8, 6), torch.nn.Conv1d(1, 2, 3)
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        hidden = self.linear(x).relu()
        spread = self.conv(hidden[:, None]).var(-1) + torch.linalg.pinv(x[:, :1].T)
        return hidden.reshape(-1, 3).softmax(-1) * x.shape[0], spread


if __name__ == "__main__":
    print('{"this": "is no JSON of tgdb"}')
    model, x = Model(), torch.randn(5, 8)
    if "cuda" in sys.argv or "gpu" in sys.argv:
        model, x = model.cuda(), x.to("cuda:0")
    model.compile(dynamic="dynamic" in sys.argv)
    scores, spread = model(x)
    if "backward" in sys.argv:
        (scores.square().sum() + spread.sum()).backward()
