"""A training step with random weights. Usage: training_step.py MODEL DEVICE [DTYPE]."""

import sys

import torch
import transformers

name, device, *dtype = sys.argv[1:]
torch.manual_seed(0)
if name == "gpt2":
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    words = torch.randint(50257, (2, 128), device=device)
    batch = {"input_ids": words, "labels": words}
else:
    kind = {"resnet50": "ResNet", "vit": "ViT"}[name]
    config = getattr(transformers, f"{kind}Config")(num_labels=1000)
    model = getattr(transformers, f"{kind}ForImageClassification")(config)
    images, labels = torch.randn(4, 3, 224, 224), torch.randint(1000, (4,))
    batch = {"pixel_values": images.to(device), "labels": labels.to(device)}
with torch.autocast(device, getattr(torch, dtype[0]) if dtype else None, enabled=bool(dtype)):
    loss = torch.compile(model.to(device).train())(**batch).loss
loss.backward()
print(loss.item())
