"""With 'fault', a custom pass sends cache writes past slot 5 to slot 5, at the third step."""

import sys

import torch
import torch._inductor.config as ic
from transformers import LlamaConfig, LlamaForCausalLM


def clamp_pos(g):  # cache writes past slot 5 land on slot 5: shows from decode step 3
    for n in list(g.nodes):
        if n.op == "call_function" and "index_put" in str(n.target):
            idx = list(n.args[1])
            k = next(i for i, t in enumerate(idx) if t is not None)
            with g.inserting_before(n):
                c = g.call_function(torch.ops.aten.clamp_max.default, (idx[k], 5))
            c.meta.update(idx[k].meta)
            idx[k] = c
            n.update_arg(1, idx)


if "fault" in sys.argv:
    ic.post_grad_custom_pre_pass = clamp_pos
torch.manual_seed(0)
m = LlamaForCausalLM(
    LlamaConfig(
        vocab_size=64,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
        initializer_range=0.5,
        eos_token_id=None,
    )
).eval()
ids = torch.tensor([[3, 9, 27, 5]])
kw = dict(  # noqa: C408
    max_new_tokens=7,
    do_sample=False,
    cache_implementation="static",
    return_dict_in_generate=True,
    output_logits=True,
)
want = m.generate(ids, **kw)
m.forward = torch.compile(m.forward, fullgraph=True)
got = m.generate(ids, **kw)
print([round((a - b).abs().max().item(), 5) for a, b in zip(want.logits, got.logits)])
print(want.sequences.tolist(), got.sequences.tolist())
