# RUN: PYTHONPATH=%S/inputs $PYTHON %s
import os
import shutil

import sandbox as s

KERNELS = s.CACHE / "tgdb/kernels"

for process in [s.start_small() for _ in range(4)]:
    s.assert_small_is_right(s.finish(process))
s.assert_tidy()

# Every kind of damage to an entry costs only a rebuild, and is mended.
for damage in (
    lambda old: b"",
    lambda old: bytes(len(old)),
    lambda old: old[:99] + b"?" + old[100:],
):
    (source,), (library,) = KERNELS.glob("*.c"), KERNELS.glob("*.so")
    text = source.read_bytes()
    for entry in (source, library):
        entry.write_bytes(damage(entry.read_bytes()))
    s.assert_small_is_right(s.finish(s.start_small()))
    assert source.read_bytes() == text
library.unlink()
library.mkdir()
s.assert_small_is_right(s.finish(s.start_small()))

# The cache, or its entries, go just before or after the compiler runs.
for number, line in enumerate(
    ['rm -f cache/tgdb/kernels/*; cc "$@"', 'rm -rf cache; cc "$@"', 'cc "$@" && rm -rf cache']
):
    compiler = s.script(f"cc{number}", line)
    s.assert_small_is_right(s.finish(s.start_small(variables={"TGDB_CC": compiler})))

# The user deletes it again and again under several.
processes = [s.start_small() for _ in range(3)]
while any(process.poll() is None for process in processes):
    shutil.rmtree(s.CACHE, ignore_errors=True)
    os.sched_yield()
for process in processes:
    s.assert_small_is_right(s.finish(process))
s.assert_tidy()
