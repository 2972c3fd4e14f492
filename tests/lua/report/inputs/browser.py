"""Opens a page in a headless browser that has no network, and evaluates JavaScript in it."""

import html
import json
import re
import subprocess
from pathlib import Path

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1200,800", "--dump-dom"]


def evaluate(page, expression, is_dark=False):
    probe = Path("probe.html").resolve()
    script = f"""<script>const $ = s => document.querySelector(s);
        const $$ = s => [...document.querySelectorAll(s)];
        document.body.dataset.answer = JSON.stringify({expression})</script>"""
    probe.write_bytes(Path(page).read_bytes() + script.encode())
    scheme = f"--blink-settings=preferredColorScheme={int(not is_dark)}"
    command = [
        "chromium",
        *FLAGS,
        scheme,
        f"--user-data-dir={probe.parent}/profile",
        probe.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(html.unescape(re.search(r'data-answer="([^"]*)"', shown)[1]))
