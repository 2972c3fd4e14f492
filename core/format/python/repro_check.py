def agree(got, expected, rtol, atol):
    got, expected = torch.as_tensor(got).cpu(), torch.as_tensor(expected).cpu()
    assert got.dtype == expected.dtype, f"dtype {got.dtype}, but {expected.dtype} in eager"
    if got.is_floating_point() and got.itemsize == 1:  # which PyTorch cannot compare
        is_packed = str(got.dtype).endswith("_x2")
        got, expected = (x.view(torch.uint8) if is_packed else x.float() for x in (got, expected))
    elif got.dtype in (torch.uint16, torch.uint32, torch.uint64):
        got, expected = got.long(), expected.long()
    torch.testing.assert_close(got, expected, rtol=rtol, atol=atol, equal_nan=True)
    if rtol == atol == 0 and got.is_floating_point():
        assert (got.signbit() == expected.signbit())[got == 0].all(), "a zero has the wrong sign"


def overlap(a, b):
    if not all(torch.is_tensor(x) and x.numel() for x in (a, b)):
        return False
    if a.untyped_storage().data_ptr() != b.untyped_storage().data_ptr():
        return False
    marks = torch.zeros(a.untyped_storage().nbytes(), dtype=torch.uint8).untyped_storage()
    a, b = (torch.empty(0, dtype=x.dtype).set_(marks, x.storage_offset(), x.shape, x.stride()) for x in (a, b))
    a.unsqueeze(-1).view(torch.uint8).fill_(1)
    return bool(b.unsqueeze(-1).view(torch.uint8).any())


def sharing(values):
    return [next((k for k in range(place) if overlap(values[k], x)), place) for place, x in enumerate(values)]


def allocate_with_margin(size, stride, dtype):
    """A kernel that writes past a buffer's end would else damage the heap, and fail only by luck."""
    used = torch.empty_strided(size, stride, dtype=dtype, device="meta").untyped_storage().nbytes()
    memory = torch.full([2 * used + 4096], 0xA5, dtype=torch.uint8)
    margins.append(memory[used:])
    return torch.empty(0, dtype=dtype).set_(memory.untyped_storage(), 0, size, stride)


margins = []
torch._C._dynamo.guards._empty_strided_cpu = allocate_with_margin
try:
    eager = results_of(program, is_truth=True)
except Exception as error:
    print("eager cannot run this here:", repr(error))
    raise SystemExit(125) from error
compiled = results_of(torch.compile(program, **COMPILE))
assert all((margin == 0xA5).all() for margin in margins), "a kernel wrote past a buffer's end"
for place, (got, expected) in enumerate(zip(compiled, eager)):
    if expected is not None:
        print("checking", RESULTS[place][0])
        agree(got, expected, *RESULTS[place][1:])
assert sharing(compiled) == sharing(eager), "the results share memory differently"
print("torch.compile agrees with eager")
