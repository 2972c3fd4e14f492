"""Usage: compare.py TGDB [WORD...]. `tgdb.check` beside the usual checks, on Triton kernels.

It needs a GPU. Words choose the kernels whose descriptions hold one. With `time`, each right bf16
kernel is instead checked twice, one at a time; the second check waits for no compile of Triton's.
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path

import torch
from cases import CASES

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "scripts/python"))
import tgdb

JUDGES = ["tgdb.check", "allclose at 1e-2", "assert_close"]


def results_of(function, case):
    inputs = case.inputs("cuda")
    result = function(*inputs)
    if not case.trains:
        return [result]
    trained = [x for x in inputs if x.requires_grad]
    return [result, *torch.autograd.grad(result, trained, torch.randn_like(result))]


def usual_verdicts(case):
    """On the same inputs, and with the gradients."""
    pairs = list(zip(results_of(case.function(), case), results_of(case.reference, case)))
    is_close = all(torch.allclose(*pair, rtol=1e-2, atol=1e-2) for pair in pairs)
    try:
        torch.testing.assert_close(*zip(*pairs))
    except AssertionError:
        return [is_close, False]
    return [is_close, True]


def judged(number):
    """Whether each judge passes the kernel. An `unsure` counts against tgdb either way."""
    case = CASES[number]
    usual = usual_verdicts(case)
    result = tgdb.check(case.function(), case.reference, case.inputs("cuda"))
    passes = bool(case.fault) if result.verdict == "unsure" else bool(result)
    mark = "MISJUDGED " if passes == bool(case.fault) else ""
    print(f"{mark}{case}\n  {str(result).partition('This test')[0].strip()}", flush=True)
    return [passes, *usual]


def timed(number):
    case, seconds = CASES[number], []
    for _ in range(2):
        start = time.perf_counter()
        tgdb.check(case.function(), case.reference, case.inputs("cuda"))
        seconds.append(time.perf_counter() - start)
    print(f"{case}: {seconds[0]:.1f} s, and then {seconds[1]:.1f} s", flush=True)


def in_processes(job, numbers, count):
    """Each kernel gets a new one, since a fault spoils the GPU for its process."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch._dynamo", "triton"])
    with context.Pool(count, maxtasksperchild=1) as pool:
        return pool.map(job, numbers, chunksize=1)


def main():
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}"
    words = [word for word in sys.argv[2:] if word != "time"] or [""]
    numbers = [k for k, case in enumerate(CASES) if any(word in str(case) for word in words)]
    if "time" in sys.argv:
        in_processes(timed, [k for k in numbers if str(CASES[k]).endswith("bf16: right")], 1)
        return
    verdicts = in_processes(judged, numbers, max(len(os.sched_getaffinity(0)) - 2, 1))
    wrong = [x for k, x in zip(numbers, verdicts) if CASES[k].fault]
    right = [x for k, x in zip(numbers, verdicts) if not CASES[k].fault]
    print(f"\n| | finds, of {len(wrong)} wrong kernels | rejects, of {len(right)} right ones |")
    for place, judge in enumerate(JUDGES):
        found, rejected = (sum(not x[place] for x in group) for group in (wrong, right))
        print(f"| {judge} | {found} | {rejected} |")


if __name__ == "__main__":
    main()
