def differentiate(function, inputs, is_truth):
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
        earlier = [x * HISTORY["earlier_factor"] if isinstance(x, float) else x for x in earlier]
        for (place, dim), size in HISTORY["earlier_sizes"].items():
            x = earlier[place]
            earlier[place] = x.index_select(dim, torch.arange(size, device=x.device) % x.size(dim))
        for place, dim in HISTORY["earlier_sizes"]:
            torch._dynamo.maybe_mark_dynamic(earlier[place], dim)
        call(earlier)
    results = call(inputs)
    outputs = [x.detach().clone() if getattr(x, "requires_grad", False) else x for x in results]
    ends = [x for x in results[: HISTORY["output_count"]] if getattr(x, "requires_grad", False)]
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


def roundings(x, generator):
    """What moves each number by a rounding or two."""
    return x * torch.randint(-2, 3, x.shape, generator=generator).to(x) * HISTORY["rounding"]


def softmax_nudged(function, seed):
    """Fused attention works out the probabilities again in its backward pass, so a 1 may not be 1."""
    import contextlib

    from torch.utils._python_dispatch import TorchDispatchMode

    generator = torch.Generator().manual_seed(seed)

    class Nudging(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if op is torch.ops.aten._softmax_backward_data.default:
                args = (args[0], args[1] + roundings(args[1], generator), *args[2:])
            return op(*args, **kwargs or {})

    has_softmax = any(name.endswith("softmax") for name in function.__code__.co_names)
    return Nudging() if has_softmax and seed % 2 else contextlib.nullcontext()


def nudged(inputs, seed):
    import copy

    inputs, generator = copy.deepcopy(inputs), torch.Generator().manual_seed(seed)
    for x in inputs:
        if torch.is_tensor(x) and (x.is_floating_point() or x.is_complex()):
            whole = x.new_empty(0).set_(x.untyped_storage())
            whole += roundings(whole, generator)
    return inputs


def in_double(function, inputs):
    """The gradients with every float in float64, or None if it would not be the same program."""
    from torch.utils._python_dispatch import TorchDispatchMode

    def wider(x):
        return torch.float64 if isinstance(x, torch.dtype) and x.is_floating_point else x

    class Widening(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if op is torch.ops.aten.view.dtype:
                raise RuntimeError("its result depends on the dtype")
            result = op(*map(wider, args), **{name: wider(x) for name, x in (kwargs or {}).items()})
            return result.to(wider(result.dtype)) if torch.is_tensor(result) else result

    storages = {}

    def widened(x):
        whole = x.new_empty(0).set_(x.untyped_storage()).to(wider(x.dtype), copy=True)
        whole = storages.setdefault((x.untyped_storage().data_ptr(), x.dtype), whole)
        return whole.as_strided(x.shape, x.stride(), x.storage_offset()).detach()

    copies = [widened(x) if torch.is_tensor(x) else x for x in inputs]
    try:
        with Widening():
            gradients = differentiate(function, copies, is_truth=True)[1]
    except Exception:  # some op takes no float64
        return None
    for device in {x.device for x in gradients}:  # random numbers depend on their dtype too
        unused = torch.Generator(device).manual_seed(0)
        if not torch.rand(4, device=device).equal(torch.rand(4, device=device, generator=unused)):
            return None
    return gradients


def call_with_history(function, inputs, is_truth=False):
    """Each gradient is a stack, with the real one first.

    In the truth, the one in float64 comes next, and then those for nudged inputs.
    """
    precise = in_double(function, inputs) if is_truth and HISTORY["trained"] else None
    others = []
    for seed in range(6 if is_truth and HISTORY["trained"] else 0):
        try:
            own = nudged(inputs, seed)
            with softmax_nudged(function, seed):
                others.append(differentiate(function, own, is_truth)[1])
        except (RuntimeError, IndexError):  # a number was a size or an index
            continue
    outputs, gradients = differentiate(function, inputs, is_truth)
    stacks = zip(gradients, precise or gradients, *others)
    return outputs, [torch.stack([x.to(samples[0].dtype) for x in samples]) for samples in stacks]


def wrong_gradient(got, expected, counts_doubts=False):
    """One is wrong if it is far off, and much farther than float64 or the nudges move eager's.

    It is in doubt if it is not wrong, nor plainly within rounding. Where eager's is not finite,
    anything may be.
    """
    for name, own, samples in zip(HISTORY["trained"].values(), got, expected):
        a, b, is_finite = own[0], samples[0], samples[0].isfinite()
        size = b.abs() + (b[is_finite].abs().double().mean() or 1)  # as large as what arrives
        moved = (samples - b).abs().nan_to_num(float("inf")).amax(0)
        others = moved[is_finite].double()
        is_all_noise = 2 * others.sum() > b[is_finite].abs().double().sum()  # as when it is truly 0
        moved = 8 * (moved + (others.max() if is_all_noise else others.nanmedian()))
        far = HISTORY["tolerance"] * size
        near = moved + 16 * HISTORY["rounding"] * size
        near = near.minimum(far + HISTORY["tolerance"])  # a true 0 has no size of its own
        error = (a - samples[:2]).abs().nan_to_num(float("inf")).amin(0)
        is_right = error <= (near if counts_doubts else far + moved)
        if (wrong := is_finite & ~is_right).any():
            a, b = a[wrong][0].item(), b[wrong][0].item()
            return f"its backward pass gives {name} a gradient of {a:.6g}, where eager has {b:.6g}"
    return None
