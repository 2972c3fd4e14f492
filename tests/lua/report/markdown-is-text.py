# Outside code, report.md has only tgdb's own words.
# RUN: exits 1 tgdb diagnose %S/inputs/private.tg --on cpu --load %S/inputs/rude.lua
# RUN: $PYTHON %s
import re
from pathlib import Path

text = Path("tgdb-report/report.md").read_text()
assert "<img src=x> @bob ```" in text and "<img src=y> @carol `" in text, text
prose, fence = [], None
for line in text.splitlines():
    if fence:
        fence = None if re.fullmatch(rf" {{0,3}}{fence}`* *", line) else fence
    elif opening := re.fullmatch(r"(`{3,})\w*", line):
        fence = opening[1]
    else:
        prose.append(re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", line))
assert not fence and "## Versions" in prose, text
assert not re.search(r"[<@`\[]", "\n".join(prose)), prose
