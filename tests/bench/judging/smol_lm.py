"""One compiled call of SmolLM2-135M, on a paragraph."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M"
text = "A compiler turns a program into another that does the same, only faster. " * 4
tokens = AutoTokenizer.from_pretrained(NAME)(text, return_tensors="pt")
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
with torch.no_grad():
    print(torch.compile(model)(**tokens, use_cache=False).logits[0, -1].argmax().item())
