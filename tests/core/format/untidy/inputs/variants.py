"""Saves a clean file in each untidy way, and demands the clean file's result.

Usage: variants.py FILE COMMAND...
"""

import subprocess
import sys
from pathlib import Path

clean, command = Path(sys.argv[1]), ["tgdb", *sys.argv[2:]]
text = clean.read_text()
lines = text.splitlines(keepends=True)


def outside_strings(old, new):
    pieces = text.split('"')
    return '"'.join(piece if k % 2 else piece.replace(old, new) for k, piece in enumerate(pieces))


def fenced(body, fence="```"):
    return f"It fails, and I don't know why:\n\n{fence}text\n{body}{fence}\nThanks\u00a0again\n"


TEXTS = {
    "crlf": text.replace("\n", "\r\n"),
    "cr": text.replace("\n", "\r"),
    "mark": "\ufeff" + text,
    "tabs": outside_strings(" ", "\t"),
    "indented": "".join("    " + line for line in lines),
    "trailing spaces": text.replace("\n", "  \n"),
    "no final newline": text.rstrip("\n"),
    "no-break spaces": outside_strings(" ", "\u00a0"),
    "thin and zero-width spaces": outside_strings(" ", "\u2009\u200b"),
    "typographic minus": outside_strings(" -1", " \u22121"),
    "typographic quotes": "".join(
        piece + "\u201c\u201d"[k % 2] for k, piece in enumerate(text.split('"'))
    )[:-1],
    "fence": fenced(text),
    "bare fence": f"```\n{text}```",
    "tildes": fenced(text, "~~~"),
    "open fence": f"```\n{text}",
    "quoted reply": "".join("> " + line for line in lines),
    "colours": "".join(f"\x1b[1;32m{line.rstrip()}\x1b[0m\n" for line in lines),
    "all at once": "\ufeff" + fenced(outside_strings(" ", "\u00a0")).replace("\n", "\r\n"),
}
FILES = {name: body.encode() for name, body in TEXTS.items()}
for encoding in ("utf-16-le", "utf-16-be"):
    FILES[encoding] = text.encode(encoding)
    FILES[f"{encoding} with mark"] = TEXTS["all at once"].encode(encoding)


def result_of(path, given=None):
    ended = subprocess.run([*command, path], input=given, capture_output=True, check=False)
    assert ended.returncode == 0, (path, ended.stderr)
    return ended.stdout


wanted = result_of(clean)
assert wanted
folder = Path("d\u00e9j\u00e0 vu \u4e2d")
folder.mkdir(exist_ok=True)
for name, contents in FILES.items():
    path = folder / f"{name}{clean.suffix}"
    path.write_bytes(contents)
    assert result_of(path) == wanted, name
    assert result_of("-", contents) == wanted, f"{name}, on standard input"
print(len(FILES), "variants")
