"""Makes Inductor write Triton for tensors on the CPU. Triton compiles that for a GPU that is not
there, and its interpreter runs it. This tests how tgdb handles such code, and nothing of a GPU."""

import types
from unittest import mock

import torch._inductor.config
from torch._inductor.runtime import triton_helpers, triton_heuristics
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver
from triton.runtime.interpreter import InterpretedFunction, TensorHandle, _patch_lang

HOPPER = GPUTarget("cu" + "da", 90, 32)  # without a GPU, tgdb turns the plain word into "cpu"


def interpret(function, *args, **keywords):
    """Left to itself, the interpreter would not take back its changes to the language."""
    changes = _patch_lang(function.fn)
    try:
        return InterpretedFunction(function.fn).rewrite()(*args, **keywords)
    finally:
        changes.restore()


def elementwise(name):
    """The interpreter lacks libdevice."""

    def apply(x):
        data = getattr(torch, name)(torch.tensor(x.handle.data)).numpy()
        return type(x)(TensorHandle(data, x.handle.dtype), x.type)

    return apply


def launcher(source, _metadata):
    def launch(*words):
        grid, given = words[:3], list(words[9:])
        named = dict(zip(source.fn.arg_names, given))
        named |= {source.fn.arg_names[k]: x for (k,), x in source.constants.items()}
        functions = {name: elementwise(name) for name in ("erf", "exp", "tanh")}
        with (
            mock.patch.object(JITFunction, "__call__", interpret),
            mock.patch.multiple(triton_helpers.libdevice, **functions),
        ):
            InterpretedFunction(source.fn.fn)[grid](**named)

    return launch


driver.set_active(
    types.SimpleNamespace(
        get_current_target=lambda: HOPPER,
        get_current_device=lambda: 0,
        launcher_cls=launcher,
        utils=types.SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": 1 << 20},
            unload_module=lambda _: None,
            load_binary=lambda *_: (1, 1, 0, 0, 1024),
        ),
    )
)
triton_helpers.set_driver_to_cpu = lambda: None
triton_heuristics.GPUTarget = lambda *_: HOPPER
triton_heuristics.CachingAutotuner.bench = lambda *_, **__: 1.0
torch._inductor.config.cpu_backend = "triton"
torch._inductor.config.compile_threads = 1
