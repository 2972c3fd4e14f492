# RUN: PYTHONPATH=%S/inputs $PYTHON %s
import os
import signal
from pathlib import Path

import sandbox as s

SLEEP = "sleep 600 &\necho $$ > announced\nwait"
compiler = s.script("slow-cc", f'touch "$TMPDIR/half.o"\n{SLEEP}')
repro_compiler = s.script("repro-cc", f'case "$*" in *repro.c*) {SLEEP};; esac\nexec cc "$@"')
test = s.script("test", f"[ -e first ] || {{ touch first; exit 0; }}\n{SLEEP}")
WORK = {
    "a kernel": (["run", s.SMALL, "--on", "cpu", "--load", s.INPUTS / "hanging.lua"], {}),
    "the compiler": (["run", s.SMALL, "--on", "cpu"], {"TGDB_CC": compiler}),
    "a test": (["reduce", s.MASKED, "--test", test, "-j", "2", "-o", "out.tg"], {}),
    "a repro": (
        ["diagnose", s.MASKED, "--on", "cpu", "--load", s.WRONG_TRIU, "-o", "report"],
        {"TGDB_CC": repro_compiler},
    ),
}


def disturb(work, number):
    arguments, variables = WORK[work]
    for name in ("first", "announced"):
        Path(name).unlink(missing_ok=True)
    process = s.start(
        *arguments,
        variables=variables,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    s.announced_pid()
    process.send_signal(number)
    ended = s.finish(process)
    assert ended.returncode == (130 if number == signal.SIGINT else -number), (work, ended)


Path("hang").touch()
for work in WORK:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        disturb(work, number)
        s.assert_tidy(f"{number.name} during {work}")
for work in WORK:
    disturb(work, signal.SIGKILL)
    s.assert_no_process()

# A later run sweeps up after SIGKILL, but spares the user's folders and those of a live tgdb.
abandoned = s.leftovers()
assert abandoned
own = Path(f"{next(s.TEMPORARY.iterdir())}-copy")
own.mkdir(0o700)
living = s.start("-ex", "lua held = require('tg.core').scratch() print(held.path) io.flush()")
held = Path(living.stdout.readline().strip())
s.assert_small_is_right(s.finish(s.start_small(variables={"TGDB_CC": "cc -w"})))
assert s.run("reduce", s.SMALL, "--test", "true", "-o", "out.tg").returncode == 0
assert set(s.leftovers()) == {own, held}, s.leftovers()
own.rmdir()

# Its reader goes away.
living.stdout.close()
os.write(living.stdin.fileno(), b"help\n")
assert living.wait() == -signal.SIGPIPE
s.assert_tidy()
