def check_call(function, call, phase, tolerance):
    """Runs the program twice, and makes that one call of the function uncompiled the first time."""
    import collections, os, pickle, random, sys, traceback, types

    import torch

    def walk(value, path, seen, is_own=True):
        """Tensors, and the numbers and texts that no library keeps."""
        if type(value) in (torch.Tensor, torch.nn.Parameter):
            yield path, value
            if value.is_leaf and value.grad is not None:
                yield f"{path}.grad", value.grad
        elif value is None or isinstance(value, (int, float, str)):
            yield from [(path, value)] * is_own
        elif (
            id(value) not in seen
            and len(path) < 200
            and not isinstance(value, (type, types.ModuleType))
        ):
            seen[id(value)] = value
            if isinstance(value, (dict, list, tuple)):
                for key, item in list(
                    value.items() if isinstance(value, dict) else enumerate(value)
                ):
                    yield from walk(item, f"{path}[{key!r}]", seen, is_own)
            elif isinstance(value, types.FunctionType):
                is_users = value.__module__ == "__main__" and "check_call" not in value.__qualname__
                for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                    if is_users and "empty" not in repr(cell):
                        yield from walk(cell.cell_contents, name, seen)
            elif isinstance(value, torch.nn.Module) or "torch._" not in type(value).__module__:
                for name, item in list(getattr(value, "__dict__", {}).items()):
                    is_users = type(value).__module__ == "__main__" and name[0] != "_"
                    yield from walk(item, f"{path}.{name}", seen, is_own and is_users)

    def state(roots):
        found, seen = {}, {}
        for name, root in (roots | vars(sys.modules["__main__"]) | roots).items():
            for path, x in walk(root, name, seen) if name[0] != "_" else ():
                found[path] = (repr(x), None)
                if torch.is_tensor(x):
                    kind = f"{x.dtype}{list(x.shape)}, requires_grad={x.requires_grad}"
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
        for path in dict.fromkeys([*true_changed, *changed]) if not error else ():
            if path in after and path in true_after or path.startswith("result"):
                missing = ("nothing", None)
                if text := difference(
                    after.get(path, missing), true_after.get(path, missing), tolerance
                ):
                    leave(1, f"FAILED: {path} differs from the uncompiled call's: {text}")
        leave(0, "torch.compile agrees with the uncompiled call")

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
        import torch._functorch.config, torch._inductor.config

        torch._inductor.config.fallback_random = True  # draws what eager draws
        torch._inductor.config.fx_graph_cache = torch._functorch.config.enable_autograd_cache = (
            False
        )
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
    random.seed(0)
    torch.manual_seed(0)
