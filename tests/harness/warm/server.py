"""server.py SOCKET OWNER: imports PyTorch, and then forks for each client until OWNER ends.

Standard input has the environment that it was started with. A request that a fork could not serve
as a new interpreter would is answered with `cold`, and the client then starts a real one.
"""

import atexit
import contextlib
import ctypes
import fcntl
import gc
import importlib
import io
import json
import os
import re
import resource
import runpy
import select
import signal
import socket
import sys
import types
from pathlib import Path

READ_AT_START = re.compile(
    r"(PY)?TORCH|TRITON|OMP_|MKL_|OPENBLAS|CUDA|ATEN_|LD_|PYTHON(?!PATH)|LC_|LANG|CXX$|TMPDIR|HOME"
)
LIMITS = [value for name, value in vars(resource).items() if name.startswith("RLIMIT_")]
LATE_IMPORTS = (  # of a first compile
    "sympy.combinatorics",
    "torch._inductor.codegen.cpp",
    "torch._inductor.codegen.cpp_wrapper_cpu",
    "torch._inductor.codegen.cuda_combined_scheduling",
    "torch._inductor.codegen.triton",
    "torch.export._trace",
)
SYS_PIDFD_OPEN = 434
YOUNG_OBJECTS = 50_000  # between collections, which by default take a sixth of a compile
CLIENT_DESCRIPTORS = 64  # the numbers below this are kept free for a client's


def pidfd_open(pid):
    """conda-forge's Python lacks os.pidfd_open."""
    return ctypes.CDLL(None).syscall(SYS_PIDFD_OPEN, pid, 0)


def import_pytorch():
    held = [os.dup(0) for _ in range(CLIENT_DESCRIPTORS)]
    importlib.import_module("torch._inductor.compile_fx")
    importlib.import_module("torch._inductor.cpu_vec_isa").valid_vec_isa_list()
    importlib.import_module("torch._inductor.codecache").torch_key()
    for name in LATE_IMPORTS:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    for descriptor in held:
        os.close(descriptor)
    gc.freeze()  # so that a fork's collections do not copy every page
    atexit.register(gc.unfreeze)  # or Triton reports leaks
    gc.set_threshold(YOUNG_OBJECTS)


def search_path(environment):
    entries = environment.get("PYTHONPATH", "")
    return [str(Path(entry).absolute()) for entry in entries.split(os.pathsep) if entries]


def parse(arguments):
    """Gives -c, -m or nothing, the code or name or path, and the rest. None for other flags."""
    words = arguments[1:] if arguments[:1] == ["-u"] else arguments
    if len(words) > 1 and words[0] in ("-c", "-m", "--"):
        return words[0].replace("--", ""), words[1], words[2:]
    return ("", words[0], words[1:]) if words and Path(words[0]).is_file() else None


def first_folder(kind, subject):
    return {"-c": "", "-m": str(Path.cwd())}[kind] if kind else str(Path(subject).resolve().parent)


def needs_cold_start(request, descriptors):
    command, environment = parse(request["arguments"]), request["environment"]
    if not command or any(map(os.isatty, descriptors)):
        return True
    changed = {name for name, _ in environment.items() ^ started_with.items()}
    folders = {first_folder(*command[:2]), *search_path(environment)}
    folders -= set(search_path(started_with))
    modules = {path.name.removesuffix(".py") for one in folders for path in Path(one).glob("*")}
    return (
        any(map(READ_AT_START.match, changed))
        or any(resource.prlimit(request["pid"], limit) != limits[limit] for limit in LIMITS)
        or bool(modules & sys.modules.keys() - {"sitecustomize", "__main__"})
    )


def serve(address, owner):
    """Returns only in a new process, with its client's connection."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    owner_ended = pidfd_open(owner)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    while owner_ended not in select.select([listener, owner_ended], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            os.close(owner_ended)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return connection
        connection.close()
    os._exit(0)


def supervise(connection, worker):
    """Tells the client how the worker ended. If the client is killed, so is the worker."""
    with contextlib.suppress(OSError):
        os.setpgid(worker, worker)
        connection.sendall(b"%d\n" % worker)
    select.select([connection, pidfd_open(worker)], [], [])
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
    os._exit(0)


def start_worker(connection):
    """Returns only in the worker, which has the client's folder and descriptors."""
    received = socket.recv_fds(connection, 1, CLIENT_DESCRIPTORS)[1]
    with connection.makefile() as lines:
        request = json.loads(lines.readline())
    os.chdir(request["folder"])
    if needs_cold_start(request, received):
        connection.sendall(b"cold\n")
        os._exit(0)
    if worker := os.fork():
        for descriptor in received:
            os.close(descriptor)
        supervise(connection, worker)
    os.setpgid(0, 0)
    connection.close()
    above = max(request["descriptors"]) + 1
    copies = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, above) for descriptor in received]
    for descriptor in received:
        os.close(descriptor)
    for copy, number in zip(copies, request["descriptors"]):
        os.dup2(copy, number)
        os.close(copy)
    return request


def reopen_streams(is_unbuffered):
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old, is_direct = getattr(sys, name), number > 0 and is_unbuffered
        raw = io.FileIO(number, "w" if number else "r", closefd=False)
        buffered = io.BufferedWriter if number else io.BufferedReader
        new = io.TextIOWrapper(raw if is_direct else buffered(raw), old.encoding, old.errors)
        new.reconfigure(line_buffering=number == 2, write_through=is_direct)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def become_interpreter(request):
    added = dict(os.environ.items() - started_with.items())
    os.environ.clear()
    os.environ.update(request["environment"] | added)
    os.umask(request["umask"])
    reopen_streams(request["arguments"][0] == "-u" or bool(os.environ.get("PYTHONUNBUFFERED")))
    sys.modules["torch"].default_generator.seed()
    importlib.import_module("numpy.random").seed()
    sys.path[:] = [*search_path(os.environ), *standard_path]
    sys.path_importer_cache.clear()
    kind, subject, rest = parse(request["arguments"])
    sys.argv, sys.orig_argv = [kind or subject, *rest], [sys.executable, *request["arguments"]]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if any(Path(folder, "sitecustomize.py").exists() for folder in search_path(os.environ)):
        sys.modules.pop("sitecustomize", None)
        importlib.import_module("sitecustomize")
    sys.path.insert(0, first_folder(kind, subject))
    if kind == "-m":
        runpy._run_module_as_main(subject)
    elif kind == "-c":
        exec(compile(subject, "<string>", "exec"), vars(main))
    else:
        main.__file__ = str(Path(subject).absolute())
        exec(compile(Path(subject).read_bytes(), main.__file__, "exec"), vars(main))


started_with = json.load(sys.stdin)
limits = {limit: resource.getrlimit(limit) for limit in LIMITS}
del sys.path[0]
standard_path = [folder for folder in sys.path if folder not in search_path(os.environ)]
import_pytorch()
become_interpreter(start_worker(serve(sys.argv[1], int(sys.argv[2]))))
