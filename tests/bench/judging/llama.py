"""A Llama with random weights in bf16. Usage: llama.py LAYERS WIDTH TOKENS CALLS [fault] [full].

It prints the seconds of each call. With `fault`, the last layer's sigmoid is 3% too high.
With `full`, the program takes all but 1.5 GiB of the GPU.
"""

import sys
import time

import torch
from transformers import LlamaConfig, LlamaForCausalLM

layers, width, tokens, calls = map(int, sys.argv[1:5])


def raise_last_activation(graph):
    ops = (torch.ops.aten.sigmoid.default, torch.ops.aten.exp.default)
    for node in [node for node in graph.nodes if node.target in ops][-1:]:
        with graph.inserting_after(node):
            high = graph.call_function(torch.ops.aten.mul.Tensor, (node, 1.03))
        high.meta.update(node.meta)
        node.replace_all_uses_with(high, lambda user, high=high: user is not high)


if "fault" in sys.argv:
    import torch._inductor.config

    torch._inductor.config.post_grad_custom_pre_pass = raise_last_activation
config = LlamaConfig(
    num_hidden_layers=layers,
    hidden_size=width,
    intermediate_size=4 * width if width < 4096 else 11008,
    vocab_size=32000,
    num_attention_heads=width // 64,
    num_key_value_heads=width // 256 if width < 4096 else width // 64,
    use_cache=False,
)
device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
with torch.device(device):
    model = torch.compile(LlamaForCausalLM(config).to(torch.bfloat16).eval())
if "full" in sys.argv:
    torch.cuda.empty_cache()
    ballast = torch.empty(
        torch.cuda.mem_get_info()[0] - (3 << 29), dtype=torch.uint8, device=device
    )
for _ in range(calls):
    started = time.perf_counter()
    with torch.no_grad():
        model(torch.randint(0, 32000, (1, tokens), device=device)).logits.sum().item()
    print(f"call {time.perf_counter() - started:.2f}", flush=True)
if device == "cuda":
    print(f"GPU memory {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB")
