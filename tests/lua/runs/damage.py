# A recording that is cut short, damaged or partial never passes, and never breaks tgdb.
# RUN: PYTHONPATH=%S/inputs $PYTHON %s
import json
import random
import subprocess
from pathlib import Path

from recordings import write


def diff(*statuses, other="a"):
    command = ["tgdb", "diff", "b", "--against", other, "--json"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode in statuses, done
    assert b".lua" not in done.stdout, done
    return json.loads(done.stdout)


for name in "ab":
    write(name, lambda step, layer: 0.0, steps=3)
assert diff(0)["verdict"] == "exact"
log = Path("b/main.values")
whole = log.read_bytes()
for length in (0, 3, len(whole) - 1, len(whole) - 102):
    log.write_bytes(whole[:length])
    assert diff(125)["unchecked"]
log.write_bytes(b"X" + whole[1:])
assert "damaged at byte 0" in diff(2)["error"]
chance = random.Random(0)
for _ in range(40):
    place = chance.randrange(len(whole))
    log.write_bytes(whole[:place] + chance.randbytes(1) + whole[place + 1 :])
    diff(0, 1, 2, 125)

log.write_bytes(whole)
write("b", lambda step, layer: 0.0, steps=3, log="1")
assert "8 values of b" in diff(125)["unchecked"][0]["what"]
Path("b/1.values").unlink()
write("drifting", lambda step, layer: 1e-7 * 1.5**step, steps=3)
assert diff(0, other="drifting")["verdict"] == "noise"

Path("b/recording.json").write_text('{"format": 1}')
assert diff(125)["unchecked"] == [{"what": "b: the rest of the program", "why": "it was cut short"}]
ended = {"format": 1, "left_out": [], "ruling": {"verdict": "bug"}, "text": "", "status": 1}
for key, odd in {"left_out": [1], "ruling": True, "text": None, "status": None}.items():
    Path("b/recording.json").write_text(json.dumps(ended | {key: odd}))
    assert f"damaged in its '{key}'" in diff(2)["error"]
Path("b/recording.json").write_text('{"format": 2}')
assert "needs a newer tgdb" in diff(2)["error"]
Path("b/recording.json").write_text("{")
assert "recording.json is damaged" in diff(2)["error"]
