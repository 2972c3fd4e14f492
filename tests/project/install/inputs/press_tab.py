"""usage: press_tab.py SHELL FOLDER. Types at a real shell, with the completion in that folder."""

import os
import pty
import re
import select
import shlex
import sys
from pathlib import Path

# What is typed, and the words that it must become.
CASES = {
    "diag\t": "diagnose",
    "--json bis\t": "--json bisect",
    "help reverse-c\t": "help reverse-continue",
    "diff --aga\t": "diff --against",
    "diff --on ind\t": "diff --on inductor",
    "diff --on=ind\t": "diff --on=inductor",
    "diff --on inductor:c\t": "diff --on inductor:cuda",
    "diff --on interp:fus\t": "diff --on interp:fuse",
    "diff --on pyt\tmi\t": "diff --on python:mine.py",
    "lower --to sim\t": "lower --to simplify",
    "ops logsume\t": "ops logsumexp",
    "diff ind\t": "diff index.tg",
    "inde\t": "index.tg",
    "diff fol\ttw\t": "diff folder/two words.tg",
    "diff --load=mi\t": "diff --load=mine.py",
    "import mine.py -- --on ind\t": "import mine.py -- --on index.tg",
}
SHELLS = {
    "bash": (["bash", "--norc"], "source {}/tgdb.bash"),
    "zsh": (["zsh", "-f"], "fpath=($PWD/zsh $fpath); autoload compinit; compinit -u -D"),
    "fish": (["fish", "--no-config"], "source {}/tgdb.fish"),
}
CTRL_A = "\x01"


def answer_to(terminal, keys):
    """Puts printf before the line, to see the words as the program would."""
    os.write(terminal, f"tgdb {keys} END{CTRL_A}printf '{{%s}}' \n".encode())
    seen = ""
    while "{END}" not in seen:
        assert select.select([terminal], [], [], 60)[0], f"no answer to {keys!r}: {seen!r}"
        seen += os.read(terminal, 4096).decode(errors="replace")
    return " ".join(re.findall(r"\{(.*?)\}", seen[seen.rindex("{tgdb}") :])[1:-1])


shell, scripts = sys.argv[1], Path(sys.argv[2])
for name in ("index.tg", "mine.py", "folder/two words.tg", "zsh/_tgdb"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).touch()
Path("zsh/_tgdb").write_text((scripts / "tgdb.zsh").read_text())
command, setup = SHELLS[shell]
own = {"HOME": str(Path.cwd()), "TERM": "xterm", "PATH": os.environ["PATH"]}
child, terminal = pty.fork()
if child == 0:
    os.execvpe(command[0], command, own)
os.write(terminal, f"{setup.format(shlex.quote(str(scripts)))}\n".encode())
for keys, wanted in CASES.items():
    got = answer_to(terminal, keys)
    assert got == wanted, f"{keys!r} became {got!r}, not {wanted!r}"
os.write(terminal, b"exit\n")
