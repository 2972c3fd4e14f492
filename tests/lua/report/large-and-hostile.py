# A report on 1,000 nodes opens on what matters, in light and dark; a stranger's text stays text.
# REQUIRES: chromium, !quick
# RUN: PYTHONPATH=%S/inputs $PYTHON %s
import subprocess
from pathlib import Path

from browser import evaluate

ATTACK = "</pre></script><img src=x onerror=document.title='pwned'><script>document.title='pwned'"
lines = ["tg 1", "input v0: f32[6, 40] = randn(seed=1)"]
for i in range(1, 1000):
    call = "gelu(v{})" if i == 700 else "add(v{}, v0)" if i % 3 else "cumsum(v{}, 0)"
    call = "sin(v{})" if i % 9 == 6 else call
    lines.append(f'v{i} = {call.format(i - 1)} @ "{ATTACK}":{i}')
graph = Path("<b onload=alert(1)>'&.tg")
graph.write_text("\n".join([*lines, "output v999"]))
rule = f'name = "{ATTACK}", op = "gelu", rewrite = function(node, b) return b:neg(node) end'
Path("fault.lua").write_text(f'require "tg".rule {{ {rule} }}')
done = subprocess.run(
    ["tgdb", "diagnose", graph, "--on", "interp", "--load", "fault.lua"], check=False
)
assert done.returncode == 1

FACTS = """{
    title: document.title,
    strangers: $$("img, [onload], [onerror], [src], link").length,
    scripts: $$("script").length,
    tops: ["h1", "#repro pre", "#workaround pre"].map(s => $(s).getBoundingClientRect().bottom),
    rows: $$(".graph div div").length,
    first: $(".graph div.first").textContent,
    inView: Math.abs($(".graph div.first").offsetTop - $(".graph").scrollTop - 200) < 200,
    wrong: $$("#errors circle.wrong").length,
    right: $$("#errors circle.right").length,
    heat: $$(".heat path").filter(path => path.getAttribute("d")).length,
    after: $("pre.added").textContent,
    links: $$("a").every(a => document.getElementById(a.getAttribute("href").slice(1))),
    kernelLinks: $$("#kernel a").length,
    footer: $("footer").textContent,
    overflows: document.body.scrollWidth > innerWidth,
    paper: getComputedStyle(document.body).backgroundColor,
}"""
light = evaluate("tgdb-report/report.html", FACTS)
assert light["title"] == "interp: wrong result in gelu", light
assert (light["strangers"], light["scripts"], light["rows"]) == (0, 2, 1000), light
assert max(light["tops"]) < 650 and light["inView"] and not light["overflows"], light
assert light["first"].startswith("first wrongv700") and ATTACK in light["first"], light
assert light["wrong"] == 1 and light["right"] > 100 and light["heat"] > 0, light
assert "neg" in light["after"] and light["links"] and light["kernelLinks"] > 1, light
assert graph.name in light["footer"] and light["paper"] == "rgb(255, 255, 255)", light
assert evaluate("tgdb-report/report.html", FACTS, is_dark=True)["paper"] == "rgb(16, 20, 25)"
