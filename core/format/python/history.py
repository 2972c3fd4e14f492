def call_with_history(function, inputs, is_truth=False):
    """Gives the outputs and the inputs' gradients. The truth is one call, and no write after it."""
    trained = HISTORY["trained"]

    def call(inputs):
        for place in trained:
            inputs[place].requires_grad_()
        torch.manual_seed(0)
        with torch.set_grad_enabled(bool(trained)):
            return function(*inputs)

    if HISTORY["has_earlier_call"] and not is_truth:
        earlier = [x.detach().clone() if torch.is_tensor(x) else x for x in inputs]
        for (place, dim), size in HISTORY["earlier_sizes"].items():
            x = earlier[place]
            earlier[place] = x.index_select(dim, torch.arange(size, device=x.device) % x.size(dim))
        for place, dim in HISTORY["earlier_sizes"]:
            torch._dynamo.maybe_mark_dynamic(earlier[place], dim)
        call(earlier)
    results = call(inputs)
    outputs = [x.detach().clone() if getattr(x, "requires_grad", False) else x for x in results]
    ends = [x for x in results if getattr(x, "requires_grad", False)]
    if not ends:
        return outputs, []
    weights = [(torch.arange(x.numel()) % 3 + 1).view(x.shape).to(x) for x in ends]
    overwritten = [inputs[k] for k in trained] * (HISTORY["overwrites"] and not is_truth)
    before = [x.detach().clone() for x in overwritten]
    try:
        for x in overwritten:
            x.detach().mul_(2).add_(3)
        found = torch.autograd.grad(ends, [inputs[k] for k in trained], weights, allow_unused=True)
    except RuntimeError as error:
        if not overwritten or "modified by an inplace operation" not in str(error):
            raise
        return outputs, []  # to refuse is right
    finally:
        for x, old in zip(overwritten, before):
            x.detach().copy_(old)
    return outputs, [torch.zeros_like(inputs[k]) if x is None else x for k, x in zip(trained, found)]


def wrong_gradient(got, expected):
    """Only an error far beyond rounding counts. Where eager's is not finite, anything may be."""
    share = HISTORY["tolerance"]
    for name, a, b in zip(HISTORY["trained"].values(), got, expected):
        scale = max(b[b.isfinite()].abs().sum().item() / max(b.numel(), 1), 0.1)
        wrong = b.isfinite() & ~torch.isclose(a, b, share, share * scale)
        if wrong.any():
            a, b = a[wrong][0].item(), b[wrong][0].item()
            return f"its backward pass gives {name} a gradient of {a:.6g}, where eager has {b:.6g}"
    return None
