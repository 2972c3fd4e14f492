"""Runs the commands that pages show, in this folder, and the Lua that they show.

Usage: commands.py ROOT PAGE... A finding is fine, and an error is not. `make` only says what it
would do. The tutorial's console blocks have transcript.py.
"""

import re
import subprocess
import sys
from pathlib import Path

# Other people's programs, and what the test itself is being run by.
NOT_RUN = ("pip ", "sbatch ", "scripts/setup")
root = Path(sys.argv[1])


def commands_in(page):
    """Each with what is typed at its prompt."""
    for kind, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text()):
        lines = block.replace("\\\n", "").splitlines()
        if kind == "sh":
            yield from ((part, "") for line in lines for part in line.split(" && "))
        elif kind == "lua":
            Path("shown.lua").write_text(f'local tg = require "tg"\n{LUA_GRAPH}\n{block}')
            yield "tgdb lua shown.lua sized.tg saved.tg --load scripts/examples/wrong_triu.lua", ""
        elif kind == "" and block.startswith("$ "):
            typed = [line.removeprefix("(tgdb) ") for line in lines if line.startswith("(tgdb) ")]
            yield lines[0][2:], "".join(f"{line}\n" for line in typed)


LUA_GRAPH = "local graph = tg.load(arg[1])"
Path("build").mkdir(exist_ok=True)
for name in ("scripts", "tests"):
    Path(name).symlink_to(root / name)
subprocess.run("ln -s $(command -v tgdb) build", shell=True, check=True)
Path("sized.tg").write_text(
    "tg 1\nsize n = 3\ninput x: f32[n, n] = ones()\ny = triu(x, 1)\noutput y\n"
)

count = 0
for command, typed in (pair for page in sys.argv[2:] for pair in commands_in(root / page)):
    if command.startswith(NOT_RUN):
        continue
    command = re.sub(r"^(sudo )?make", f"MAKEFLAGS= make -C {root} --dry-run", command)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    ended = subprocess.run(command, shell=True, input=typed, text=True, check=False, **pipes)
    errors = re.findall(r"(?m)^error: (?!.*NVIDIA).*", ended.stdout)
    assert ended.returncode in (0, 1), f"{command}\n{ended.stdout}"
    assert not errors, f"{command}\n{ended.stdout}"
    count += 1
print(f"{count} commands")
