def check_call(function, call, phase, tolerance):
    """Runs the program twice, and makes that one call of the function uncompiled the first time."""
    import collections, os, pickle, random, sys, traceback, types

    import torch
    import torch.compiler.config

    modes = {
        "grad mode": torch.is_grad_enabled,
        "autocast": lambda: [torch.is_autocast_enabled(device) for device in ("cpu", "cuda")],
        "the default dtype": torch.get_default_dtype,
        "__torch_function__": torch._C._get_torch_function_state,
        "the count of function modes": torch._C._len_torch_function_stack,
        "the count of dispatch modes": torch._C._len_torch_dispatch_stack,
    }

    def inside(value, path, is_own):
        """What it holds, each with its path, and whether that is the program's own."""
        if isinstance(value, (dict, list, tuple, collections.deque)):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            return [(item, f"{path}[{key!r}]", is_own) for key, item in items]
        if isinstance(value, (types.MethodType, staticmethod, classmethod)):
            return [(value.__func__, path, True), (getattr(value, "__self__", 0), "self", True)]
        if isinstance(value, types.FunctionType):
            if value.__module__ != "__main__" or "check_call" in value.__qualname__:
                return []
            cells = zip(value.__code__.co_freevars, value.__closure__ or ())
            held = [(x.cell_contents, name, True) for name, x in cells if "empty" not in repr(x)]
            return [*held, (value.__defaults__, f"{path}.__defaults__", True)]
        kind = value if isinstance(value, type) else type(value)
        is_users = kind.__module__ == "__main__"
        if not is_users and (value is kind or isinstance(value, types.ModuleType)):
            return []
        if "torch._" in kind.__module__ and not isinstance(value, torch.nn.Module):
            return []
        named = {k: getattr(value, k, None) for k in getattr(kind, "__slots__", ()) if is_users}
        named |= getattr(value, "__dict__", {})
        held = [(x, f"{path}.{k}", is_own and is_users and k[0] != "_") for k, x in named.items()]
        return held + [(x, x.__name__, True) for x in kind.__mro__]

    def walk(value, path, seen, is_own=True):
        """Tensors, and the numbers, texts and lengths that no library keeps."""
        if type(value) in (torch.Tensor, torch.nn.Parameter):
            yield path, value
            if value.is_leaf or value.retains_grad:
                yield f"{path}.grad", value.grad
            yield f"the tangent of {path}", torch.autograd.forward_ad.unpack_dual(value).tangent
        elif type(value).__module__ == "numpy" and hasattr(value, "flat"):
            yield from [(path, torch.tensor(value.copy()))] if value.dtype.kind in "bifc" else []
        elif value is None or isinstance(value, (int, float, str)):
            yield from [(path, value)] * is_own
        elif (id(value), is_own) not in seen and len(path) < 200:
            seen[id(value), is_own] = value
            if is_own and isinstance(value, (dict, list, set, collections.deque)):
                yield f"len({path})", len(value)
            for item, inner_path, is_items_own in inside(value, path, is_own):
                yield from walk(item, inner_path, seen, is_items_own)

    def state(roots):
        found, seen, owners = {name: (str(read()), None) for name, read in modes.items()}, {}, {}
        for name, root in (roots | vars(sys.modules["__main__"]) | roots).items():
            for path, x in walk(root, name, seen) if name[0] != "_" else ():
                found[path] = (repr(x), None)
                if torch.is_tensor(x):
                    kind = f"{x.dtype}{list(x.shape)}, requires_grad={x.requires_grad}"
                    if x.layout == torch.strided and x.numel() and ".grad" not in path:
                        owner, _ = owners.setdefault(x.untyped_storage().data_ptr(), (path, x))
                        kind += f", in the memory of {owner}" * (owner != path)
                    found[path] = (kind, x.detach().cpu().clone())
        return found

    def difference(got, expected, tolerance):
        if got[0] != expected[0]:
            return f"got {got[0]}, expected {expected[0]}"
        if got[1] is not None and got[1].numel():
            a, b = got[1].flatten(), expected[1].flatten()
            tolerance *= b.is_floating_point() or b.is_complex()
            scale = b[b.isfinite()].abs().sum() / b.numel() if tolerance else 0
            wrong = ~torch.isclose(a, b, tolerance, tolerance * float(scale), equal_nan=True)
            if wrong.any():
                return f"got {a[wrong][:4].tolist()}, expected {b[wrong][:4].tolist()}"

    def leave(status, text):
        print(text, flush=True)
        os._exit(status)

    def judge(work, roots):
        """Compares what `work` returns, raises and changes."""
        before, result, error = state(roots), None, None
        try:
            result = work()
        except Exception as raised:
            traceback.print_exc()
            error = " ".join(f"{type(raised).__name__}: {raised}".split("\n\n")[0].split())[:200]
        after = state({"result": result} | roots)
        changed = [p for p in after if p not in before or difference(after[p], before[p], 0)]
        if is_first_run:
            pickle.dump((error, after, changed), truth)
            truth.flush()
            os._exit(0)
        true_error, true_after, true_changed = pickle.load(truth)
        if bool(error) != bool(true_error):
            leave(
                1,
                f"FAILED: only the {'compiled' if error else 'uncompiled'} call raises {error or true_error}",
            )
        for path in dict.fromkeys([*true_changed, *changed]) if not error else modes:
            if path in after and path in true_after or "._" not in path:
                got, expected = (x.get(path, ("nothing", None)) for x in (after, true_after))
                if text := difference(got, expected, tolerance):
                    leave(1, f"FAILED: {path} differs from the uncompiled call's: {text}")
        leave(0, f"torch.compile agrees with the uncompiled call within {tolerance:g} of each value")

    def checked(compiled, plain):
        def run(*args, **keywords):
            if torch.compiler.is_compiling():
                return compiled(*args, **keywords)
            calls[function] += 1
            if calls[function] != call:
                return compiled(*args, **keywords)
            roots = {"args": args, "keywords": keywords, "self": getattr(plain, "__self__", plain)}

            def forward():
                with torch.compiler.set_stance("force_eager" if is_first_run else "default"):
                    return compiled(*args, **keywords)

            def backward(*given, engine=torch.autograd._engine_run_backward, **more):
                if torch._guards.TracingContext.try_get():
                    return engine(*given, **more)
                torch.autograd._engine_run_backward = engine
                judge(lambda: engine(*given, **more), roots)

            if phase == "forward":
                judge(forward, roots)
            result = forward()
            torch.autograd._engine_run_backward = backward
            return result

        return run

    def compile_and_check(model=None, original=torch.compile, **keywords):
        import torch._inductor.config

        torch._inductor.config.fallback_random = True  # draws what eager draws
        compiled, named = original(model, **keywords), getattr(model, "func", model)
        named = named.__self__ if getattr(named, "__name__", "") == "_call_impl" else named
        if (
            getattr(named, "__qualname__", type(named).__qualname__).split("<locals>.")[-1]
            != function
        ):
            return compiled
        if not isinstance(compiled, torch.nn.Module):
            return checked(compiled, model)
        compiled.forward = checked(compiled.forward, model)
        return compiled

    def check_packages():
        import copy

        import torch._inductor as inductor

        make, load, models = inductor.aoti_compile_and_package, inductor.aoti_load_package, {}

        def make_and_keep(program, *args, package_path=None, **keywords):
            model, path = copy.deepcopy(program.module()), package_path or f"{len(models)}.pt2"
            if not is_first_run and not os.environ.get("TORCHDYNAMO_DISABLE"):
                model = load(make(program, *args, package_path=path, **keywords))
            models[str(path)] = checked(torch.no_grad()(lambda *a, **k: model(*a, **k)), None)
            return path

        inductor.aoti_compile_and_package = make_and_keep
        inductor.aoti_load_package = lambda path, *args, **keywords: models[str(path)]

    if function.startswith("packaged "):
        check_packages()
    torch.compile, calls, truth = (
        compile_and_check,
        collections.Counter(),
        open(os.memfd_create("truth"), "r+b"),
    )
    is_first_run = os.fork() == 0
    if not is_first_run:
        os.wait()
        if not truth.seek(0, os.SEEK_END):
            leave(125, f"the program does not get through call {call} of {function}")
        truth.seek(0)
    torch.compiler.config.cache_key_tag = os.urandom(8).hex()  # no other run's code is used
    random.seed(0)
    torch.manual_seed(0)
