# Eager runs a trace only in its first call. A later call's finding comes from a new pairing.
# REQUIRES: torch
# RUN: exits 1 tgdb diff %s --json 2> said | json '.verdict == "bug"' '.call == 4' \
# RUN:   '.node == "mul"' '.kernel | startswith("cpp_fused")'
# RUN: sed -n 's/^pairing in call //p' said | xargs | grep -x '1 4'
import sys

import torch
import torch._inductor.config
from tgdb.torch.live.matching import Matcher


def lower_the_limit(graph):
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.clamp_max.default):
        node.update_arg(1, 50.0)


def noted_pair(matcher, pair=Matcher.pair):
    print("pairing in call", call, file=sys.stderr, flush=True)
    return pair(matcher)


Matcher.pair = noted_pair
torch._inductor.config.post_grad_custom_post_pass = lower_the_limit


@torch.compile
def layers(x, first, second, rows):
    return (x[rows] @ first).clamp_max(1000.0).mul(2) @ second


weights = torch.randn(2, 16, 16).unbind()
for call in range(1, 5):
    layers(torch.randn(8, 16) * (40 if call == 4 else 1), *weights, torch.arange(4))
