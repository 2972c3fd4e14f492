# The page of two runs shows the growth in a real browser. It has no path, and text stays text.
# REQUIRES: chromium, !quick
# RUN: PYTHONPATH=%S/inputs:%S/../report/inputs $PYTHON %s
import subprocess

from browser import evaluate
from recordings import write

ATTACK = "</pre></title><img src=x onerror=document.title='pwned'>"
same = {"layers": ("in", ATTACK, "out"), "text": ATTACK}
write("a", lambda step, layer: 0.0, **same)
write("b", lambda step, layer: 1e-3 * step / 30 * ((step, layer) >= (30, 1)), **same)
assert subprocess.run(["tgdb", "report", "a", "--against", "b"], check=False).returncode == 1

FACTS = """{
    heading: $("h1").textContent,
    code: $("pre").textContent,
    strangers: $$("img, [onerror], script:not(:last-child)").length,
    heights: $$("#steps circle").map(x => x.getBoundingClientRect().top),
    marked: $$("#steps circle.wrong title").map(x => x.textContent),
    bars: $$("#layers i").map(x => x.getBoundingClientRect().width),
    overflows: document.body.scrollWidth > innerWidth,
    names: document.body.innerText.includes("some" + "one"),
}"""
page = evaluate("report.html", FACTS)
assert "the runs part at mm in step 30, at train.py:7" in page["heading"], page
assert page["code"] == ATTACK, page
assert not (page["strangers"] or page["overflows"] or page["names"]), page
assert page["marked"] == ["step 30: 1.0e-03"], page
heights = page["heights"]
assert len(heights) == 50
assert heights[49] < heights[31] < heights[29] == heights[0], heights
assert page["bars"][0] == 0 < page["bars"][1] == page["bars"][2], page
