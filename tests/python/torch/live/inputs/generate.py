"""Twenty tokens from SmolLM2-135M. With `fault`, the last few go to the wrong cache slot."""

import sys

import torch
import torch._inductor.config
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M"
tokens = AutoTokenizer.from_pretrained(NAME)("The history of the compiler", return_tensors="pt")
last_slot = tokens.input_ids.shape[1] + 15


def clamp_slot(graph):
    for node in [node for node in graph.nodes if "index_put" in str(node.target)]:
        with graph.inserting_before(node):
            *others, slots = node.args[1]
            clamped = graph.call_function(torch.ops.aten.clamp_max.default, (slots, last_slot))
        clamped.meta.update(slots.meta)
        node.update_arg(1, [*others, clamped])


if "fault" in sys.argv:
    torch._inductor.config.post_grad_custom_pre_pass = clamp_slot
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
model.forward = torch.compile(model.forward)
print(model.generate(**tokens, min_new_tokens=20, max_new_tokens=20, cache_implementation="static"))
