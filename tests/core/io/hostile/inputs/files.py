"""Each hostile file must get status 2 and a message that names the cause, within 8 GB."""

import json
import os
import resource
import struct
import subprocess
from pathlib import Path

X = "input x: f32[4] = ones()\n"
BILLION, HUGE = 10**9, 2**62


def npy(header, data=bytes(16), length=None):
    return b"\x93NUMPY\1\0" + struct.pack("<H", length or len(header)) + header.encode() + data


def described(shape="(4,)", dtype="<f4"):
    return npy(f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}")


def safetensors(length=None, text=None, **changes):
    entry = {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]} | changes
    header = text or json.dumps({"x": entry}).encode()
    return struct.pack("<Q", length or len(header)) + header + bytes(16)


GRAPHS = [
    (f"input y: f32[{HUGE}, 8] = zeros()", "overflow"),
    (f"size n = {HUGE}\ninput y: f32[n*n*n] = zeros()", "overflow"),
    ("input y: f32[-1] = zeros()", "negative"),
    (f"input y: f64[{BILLION}, 100] = randn()", "not enough memory"),
    (
        "".join(f"input y{k}: f32[{BILLION // 4}] = randn()\n" for k in range(4000)),
        "not enough memory",
    ),
    (f"input big: f32[{BILLION}] = randn()\ny = nothing(big)", "unknown op"),
    (f"input y: f32[2] strides [{BILLION}000] = ones()", "not enough memory"),
    (f"input y: f32[3] strides [{HUGE}] = ones()", "overflow"),
    (f"{X}e = expand(x, [{BILLION}, 1000, 4])\ny = exp(e)", "not enough memory"),
    (f"{X}y = expand(x, [{BILLION}, 1000, 4])", "not enough memory"),
    (f"{X}y = repeat(x, [{HUGE}])", "too many elements"),
    (f"y = arange({HUGE})", "too many elements"),
    (f"e = zeros([{BILLION}])\ny = unbind(e)", "results"),
    (f"{X}y = tensor_split(x, {BILLION})", "results"),
    (f"{X}y = sum(x, {'[' * 100000}", "nest more than"),
    (f"size n = {'(' * 100000}", "nest more than"),
    (f"input y: f32[{'1, ' * 1000}] = ones()", "at most 16 dims"),
    (f"{X}y = as_strided(x, [4], [2])", "reaches"),
    (f"{X}y = as_strided(x, [2], [1], -1)", "offset"),
    (f"{X}y = as_strided(x, [3], [{HUGE}])", "reaches"),
    (f"{X}y = select(x, 0, 4)", "out of range"),
    (f"{X}y = narrow(x, 0, 3, 2)", "narrow"),
    ("storage s: f32[4] = ones()\ninput y: f32[2] offset 3 in s", "storage of only 4"),
    (f"{X}input i: i64[1] = [{HUGE}]\ny = index_select(x, 0, i)", "out of range"),
    (f"{X}input i: i64[1] = [-5]\ny = index_put(x, [i], x)", "index_put"),
    (f"{X}input i: i64[4] = [0, 1, 2, 4]\ny = scatter(x, 0, i, x)", "out of range"),
    ('input y: f32[4] = file("../secret.npy")', "outside the graph's folder"),
    (f'input y: f32[4] = file("{Path.cwd()}/secret.npy")', "outside the graph's folder"),
    ('input y: f32[4] = file("link.npy")', "outside the graph's folder"),
    ('input y: f32[4] = file("up/secret.npy")', "outside the graph's folder"),
    ('input y: f32[4] = file("../graphs2/secret.npy")', "outside the graph's folder"),
    ('input y: f32[4] = file("pipe.npy")', "not a regular file"),
    ('input y: f32[4] = file("loop.npy")', "symbolic links"),
]
DATA = [
    (described()[:-1], "truncated"),
    (described()[:20], "truncated"),
    (npy("{}", length=60000), "truncated"),
    (described(f"({HUGE}, {HUGE})"), "overflow"),
    (described(f"({BILLION}000,)"), "truncated"),
    (described("(-4,)"), "shape"),
    (described(f"({'1,' * 99})"), "at most 16"),
    (described(dtype="|O"), "dtype"),
    (described("(2, 2)"), "holds f32[2, 2]"),
    (safetensors(length=HUGE), "truncated"),
    (safetensors(text=b"[" * 100000), "not a JSON object"),
    (safetensors(data_offsets=[8, 24]), "truncated"),
    (safetensors(data_offsets=[0, 4]), "do not match"),
    (safetensors(data_offsets=[-16, 0]), "malformed"),
    (safetensors(data_offsets=[2**63 - 17, 2**63 - 1]), "truncated"),
    (safetensors(shape=[HUGE, HUGE]), "overflow"),
]
T = "!torch.vtensor<[2],f32>"
DOUBLING = "".join(
    f"func.func @f{k}() {{\ncall @f{k + 1}() : () -> ()\ncall @f{k + 1}() : () -> ()\nreturn\n}}\n"
    for k in range(50)
)
MODULES = [
    (
        f"func.func @f(%x: !torch.vtensor<[{BILLION},{BILLION}],f32>) {{ return }}",
        "not enough memory",
    ),
    (f"func.func @f(%x: {T}) {{\n{'(' * 100000}", "not closed"),
    (DOUBLING + f"func.func @f50() {{ return }} // {T}", "more than 2097152 ops"),
]


def cap_memory():
    if "ASAN_OPTIONS" not in os.environ:  # whose shadow memory needs the address space
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))


def check(path, cause, shown):
    ended = subprocess.run(
        ["tgdb", "run", path], capture_output=True, text=True, check=False, preexec_fn=cap_memory
    )
    if ended.returncode != 2 or cause not in ended.stderr:
        print(f"WRONG {shown[:150]!r}: status {ended.returncode}, {ended.stderr[:300]}")


def check_graph(body, cause):
    Path("graphs/g.tg").write_text(f"tg 1\n{body}\noutput y\n")
    check("graphs/g.tg", cause, body)


for folder in ("graphs", "graphs2"):
    Path(folder).mkdir()
for secret in ("secret.npy", "graphs2/secret.npy"):
    Path(secret).write_bytes(described())
for name, target in {"link.npy": "../secret.npy", "up": "..", "loop.npy": "loop.npy"}.items():
    Path("graphs", name).symlink_to(target)
os.mkfifo("graphs/pipe.npy")

for case in GRAPHS:
    check_graph(*case)
for contents, cause in DATA:
    is_npy = contents.startswith(b"\x93")
    Path("graphs/data").write_bytes(contents)
    check_graph('input y: f32[4] = file("data"' + (")" if is_npy else ', "x")'), cause)
for module, cause in MODULES:
    Path("m.mlir").write_text(module)
    check("m.mlir", cause, module)
with Path("sparse.tg").open("wb") as file:
    file.truncate(1 << 40)
check("sparse.tg", "larger than", "a terabyte")
print(len(GRAPHS) + len(DATA) + len(MODULES) + 1, "files")
