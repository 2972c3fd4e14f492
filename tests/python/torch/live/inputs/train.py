"""Twenty steps of distilgpt2 with dropout and autocast.

With `fault`, a pass clamps the word indices of the backward pass, which only step 18 exceeds.
"""

import sys

import torch
import torch._inductor.config
from transformers import AutoModelForCausalLM


def clamp_rows(graph):
    for node in [node for node in graph.nodes if "index_put" in str(node.target)]:
        place = next(k for k, arg in enumerate(node.args) if isinstance(arg, (list, tuple)))
        rows = node.args[place][0]
        with graph.inserting_before(node):
            clamped = graph.call_function(torch.ops.aten.clamp_max.default, (rows, 40000))
        clamped.meta.update(rows.meta)
        node.update_arg(place, [clamped])


if "fault" in sys.argv:
    torch._inductor.config.post_grad_custom_pre_pass = clamp_rows
device = "cuda" if torch.cuda.is_available() else "cpu"
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").to(device).train()
compiled, optimizer = torch.compile(model), torch.optim.AdamW(model.parameters(), 1e-5)
for step in range(1, 21):
    words = torch.randint(45000 if step == 18 else 0, 50000 if step == 18 else 30000, (1, 16))
    with torch.autocast(device, torch.bfloat16):
        loss = compiled(words.to(device), labels=words.to(device), use_cache=False).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(step, loss.item(), flush=True)
