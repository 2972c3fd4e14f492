"""One training step of a small convolutional network on the GPU, in the given dtype."""

import sys

import torch
from torch import nn

dtype = getattr(torch, sys.argv[1])
layers = [nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.AvgPool2d(2), nn.Flatten()]
model = torch.compile(nn.Sequential(*layers).to("cuda", dtype))
model(torch.randn(2, 32, 8, 8).to("cuda", dtype)).square().sum().backward()
