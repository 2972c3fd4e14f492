# RUN: PYTHONPATH=%S/inputs:%R/tests/repl/terminal/inputs $PYTHON %s
"""A limit on the size of files stands for a disk that fills up."""

import os
import resource
import stat
from pathlib import Path

import sandbox as s
from terminal import Terminal

OLD = "the user's own\n"
WRONG = ["--on", "interp", "--load", s.WRONG_TRIU]


def limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def assert_kept(path, size, *arguments):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(OLD)
    ended = s.run(*arguments, "--json", preexec_fn=limit(size))
    s.assert_error(ended, [2, 3], "File too large")
    assert Path(path).read_text() == OLD, arguments
    s.assert_tidy(arguments)


for name in ("a.tg", "a.py", "a.c", "a.dot", "a.mlir"):
    assert_kept(name, 20, "export", s.SMALL, "-o", name)
assert s.run("export", s.SMALL, "-o", "small.mlir").returncode == 0
assert_kept("b.tg", 20, "import", "small.mlir", "-o", "b.tg")
assert_kept("c.tg", 20, "reduce", s.MASKED, *WRONG, "-j", "1", "-o", "c.tg")
assert_kept("c.tg", 20, "reduce", s.MASKED, "--test", "true", "-o", "c.tg")
assert s.run("diagnose", s.MASKED, *WRONG, "-o", "d").returncode == 1
report = {path.name: path.read_bytes() for path in Path("d").iterdir()}
for size in (20, 3000):
    ended = s.run("diagnose", s.MASKED, *WRONG, "-o", "d", "--json", preexec_fn=limit(size))
    s.assert_error(ended, [2, 3], "File too large")
    assert {path.name: path.read_bytes() for path in Path("d.1").iterdir()} == report
    s.assert_tidy(size)
fuzzed = s.run("fuzz", "--on", "interp", "--count", "5", "-o", "f", "--json", preexec_fn=limit(20))
s.assert_error(fuzzed, [2, 3], "File too large")

# No room for a kernel's source, and then none for what is built from it: never a verdict.
for size in (20, 14000):
    s.assert_error(s.finish(s.start_small(preexec_fn=limit(size))), [3], "too large|size limit")
    s.assert_tidy()
s.assert_small_is_right(s.finish(s.start_small()))

# A link is followed, and a mode is kept.
Path("a.tg").chmod(0o640)
Path("link.tg").symlink_to("a.tg")
assert s.run("export", s.SMALL, "-o", "link.tg").returncode == 0
assert Path("link.tg").is_symlink() and Path("a.tg").read_text().startswith("tg 1")
assert stat.S_IMODE(Path("a.tg").stat().st_mode) == 0o640

history = Path(os.environ["XDG_STATE_HOME"], "tgdb/history")
terminal = Terminal()
terminal.enter("lua 6 * 7")
before = history.read_text()
resource.prlimit(terminal.pid, resource.RLIMIT_FSIZE, (5, resource.RLIM_INFINITY))
shown = terminal.enter("lua 7 * 8")
assert "56" in shown and "cannot write" in shown, shown
terminal.leave()
assert history.read_text() == before and "6" in before
s.assert_tidy()
