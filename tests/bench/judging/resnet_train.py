"""Right: a ResNet-18 training step, channels last, with PyTorch's default TF32 in cuDNN."""

import torch
import torchvision

model = torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last)
x, y = torch.randn(8, 3, 128, 128, device="cuda"), torch.randint(0, 1000, (8,), device="cuda")
loss = torch.nn.functional.cross_entropy(torch.compile(model)(x), y)
loss.backward()
print(loss.item())
