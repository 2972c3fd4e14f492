# tgdb's ops that take regions, by their names. A program gets the parts that it calls.
import torch


# part: cond
def run_cond(pred, true_fn, false_fn, operands=()):
    return torch.cond(pred, lambda: true_fn(*operands), lambda: false_fn(*operands))


# part: switch
from torch._higher_order_ops.switch import switch


def run_switch(index, branches, operands=()):
    return switch(index, [lambda branch=branch: branch(*operands) for branch in branches])


# part: while_loop
def run_while_loop(cond_fn, body_fn, carried, operands=()):
    return torch.while_loop(
        lambda *values: cond_fn(*values, *operands)[0],
        lambda *values: body_fn(*values, *operands),
        tuple(carried),
    )


# part: scan
from torch._higher_order_ops.scan import scan


def run_scan(combine_fn, init, xs, operands=()):
    def turn(carried, slices):
        results = list(combine_fn(*carried, *slices, *operands))
        return results[: len(init)], results[len(init) :]

    carried, stacked = scan(turn, init, xs)
    return [*carried, *stacked]


# part: map
from torch._higher_order_ops.map import map as map_slices


def run_map(f, xs, operands=()):
    return map_slices(lambda slices: f(*slices, *operands), xs)


# part: invoke_subgraph
def run_invoke_subgraph(subgraph, operands=()):
    return subgraph(*operands)


# part: associative_scan
from torch._higher_order_ops.associative_scan import associative_scan


def run_associative_scan(combine_fn, xs, operands=()):
    return associative_scan(lambda a, b: list(combine_fn(*a, *b, *operands)), xs, 0)


# part: flex_attention flex_attention_backward
from torch.nn.attention import flex_attention as flex


def block_mask_of(query, key, mask_mod, operands, block_size):
    return flex.create_block_mask(
        lambda b, h, row, column: mask_mod(b, h, row, column, *operands)[0],
        *query.shape[:3],
        key.shape[2],
        device=query.device,
        BLOCK_SIZE=tuple(block_size or (128, 128)),
    )


# part: flex_attention
def run_flex_attention(
    query,
    key,
    value,
    score_mod=None,
    mask_mod=None,
    score_operands=(),
    mask_operands=(),
    *,
    scale=None,
    block_size=None,
    kernel_options=(),
    return_lse=False,
    return_max=False,
):
    def modify(score, b, h, row, column):
        return score_mod(score, b, h, row, column, *score_operands)[0]

    out, more = flex.flex_attention(
        query,
        key,
        value,
        modify if score_mod else None,
        block_mask_of(query, key, mask_mod, mask_operands, block_size) if mask_mod else None,
        scale,
        enable_gqa=query.shape[1] != key.shape[1],
        kernel_options=dict(zip(kernel_options[::2], kernel_options[1::2])),
        return_aux=flex.AuxRequest(lse=return_lse, max_scores=return_max),
    )
    return [out, *(x / 0.6931471805599453 for x in more if x is not None)]  # to base 2


# part: flex_attention_backward
from torch._higher_order_ops.flex_attention import flex_attention_backward
from torch.fx.experimental import proxy_tensor


@torch._dynamo.allow_in_graph
def backward_kernel(tensors, blocks, regions, scale, options, score_operands, mask_operands):
    """Dynamo has no way to call it, so it passes this function on, with its regions by name."""
    score_mod, joint, mask_mod = (globals().get(name) for name in regions)

    def gradients(*values):
        of_score, *of_operands = joint(*values)
        return [of_score, None, None, None, None, *of_operands]

    def as_graph(function, dtypes, operands):
        with torch._dispatch.python.suspend_functionalization():
            with torch._subclasses.functional_tensor.disable_functional_mode():
                with proxy_tensor.disable_proxy_modes_tracing():
                    examples = [torch.empty((), dtype=x, device=query.device) for x in dtypes]
                    examples += [
                        torch.empty(x.shape, dtype=x.dtype, device=x.device)
                        if torch.is_tensor(x)
                        else x
                        for x in operands
                    ]
                    return proxy_tensor.make_fx(function)(*examples)

    query, places = tensors[0], [torch.int32] * 4
    score = torch.promote_types(query.dtype, torch.float32)
    seen = (lambda *x: mask_mod(*x)[0]) if mask_mod else flex.noop_mask
    *of_tensors, of_operands = flex_attention_backward(
        *tensors,
        as_graph(lambda *x: score_mod(*x)[0], [score, *places], score_operands),
        as_graph(gradients, [score, *places, score], score_operands),
        (*blocks, as_graph(lambda *x: seen(*x), places, mask_operands)),
        scale,
        dict(zip(options[::2], options[1::2])),
        tuple(score_operands),
        tuple(mask_operands),
    )
    return [*of_tensors, *(x for x in of_operands if x is not None)]


def run_flex_attention_backward(
    query,
    key,
    value,
    out,
    logsumexp,
    grad_out,
    grad_logsumexp,
    score_mod,
    joint,
    mask_mod=None,
    score_operands=(),
    mask_operands=(),
    *,
    scale=None,
    block_size=None,
    kernel_options=(),
):
    if mask_mod:
        blocks = block_mask_of(query, key, mask_mod, mask_operands, block_size)
    else:
        blocks = flex._create_empty_block_mask(query, key)
    if grad_logsumexp is None:
        grad_logsumexp = torch.zeros_like(logsumexp)
    options = flex._apply_kernel_options(
        query, key, value, True, dict(zip(kernel_options[::2], kernel_options[1::2]))
    )
    return backward_kernel(
        [query, key, value, out, logsumexp, grad_out, grad_logsumexp],
        list(blocks.as_tuple()[:-1]),
        [region.__name__ if region else "" for region in (score_mod, joint, mask_mod)],
        query.shape[-1] ** -0.5 if scale is None else scale,
        [item for pair in options.items() for item in pair],
        list(score_operands),
        list(mask_operands),
    )
