"""Fuzzes the reader of recordings, by comparing a damaged one with the whole one.

Usage: mutate.py TGDB RECORDING SECONDS. It leaves a failing case in the folder `damaged`.
"""

import json
import random
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

from recordings import record

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    2**63 - 1,
    1e308,
    "",
    "%s\x1b<b>",
    [],
    [[]],
    [-1],
    {},
    {"a": 1},
]
ODD_NUMBERS = [struct.pack("<d", float(x)) for x in ("nan", "inf", "-inf", "-1", "0", "1e308")]


def records_in(log):
    at = 0
    while at < len(log):
        kind, length = struct.unpack_from("<cI", log, at)
        yield kind, log[at + 5 : at + 5 + length]
        at += 5 + length


def with_odd_field(chance, fields):
    if not fields or not isinstance(fields, (dict, list)) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    key = chance.choice([*fields] if isinstance(fields, dict) else range(len(fields)))
    if chance.random() < 0.2:
        del fields[key]
    else:
        fields[key] = with_odd_field(chance, fields[key])
    return fields


def damaged_payload(chance, kind, payload):
    if kind != b"V":
        return json.dumps(with_odd_field(chance, json.loads(payload or "{}"))).encode()
    if chance.random() < 0.5:
        at = max(0, len(payload) - 8 * chance.randint(1, 8))
        return payload[:at] + chance.choice(ODD_NUMBERS) + payload[at + 8 :]
    at = chance.randrange(len(payload))
    return payload[:at] + chance.randbytes(1) + payload[at + 1 :]


def damage_log(chance, path):
    records = [*records_in(path.read_bytes())]
    for _ in range(chance.randint(1, 3)):
        wanted = chance.choice(records)[0] if chance.random() < 0.5 else chance.choice([b"P", b"S"])
        place = chance.choice([k for k, (kind, _) in enumerate(records) if kind == wanted] or [0])
        kind, payload = records[place]
        changed = [(kind, damaged_payload(chance, kind, payload))]
        records[place : place + 1] = chance.choice([changed] * 4 + [[], [records[place]] * 2])
    path.write_bytes(b"".join(record(*one) for one in records))


def damage(chance, whole):
    shutil.rmtree("damaged", ignore_errors=True)
    folder = shutil.copytree(whole, Path("damaged"))
    if chance.random() < 0.8:
        damage_log(chance, chance.choice(sorted(folder.glob("*.values"))))
    else:
        manifest = folder / "recording.json"
        manifest.write_text(json.dumps(with_odd_field(chance, json.loads(manifest.read_text()))))


def main(tgdb, whole, seconds):
    commands = [
        ["diff", "damaged", "--against", whole],
        ["diff", whole, "--against", "damaged", "--json"],
        ["report", "damaged", "--against", whole, "-o", "page.html"],
        ["diff", "damaged"],
    ]
    end, seed = time.time() + float(seconds), 0
    while time.time() < end:
        chance, seed = random.Random(seed), seed + 1
        damage(chance, whole)
        command = [tgdb, *chance.choice(commands)]
        done = subprocess.run(command, capture_output=True, timeout=20, check=False)
        said = done.stdout + done.stderr
        is_lua_error = any(
            x in said for x in (b".lua", b"attempt to", b"bad argument", b"integer repr")
        )
        if done.returncode not in (0, 1, 2, 125) or is_lua_error or b"\x1b" in said:
            sys.exit(f"seed {seed - 1}: {command} ends with {done.returncode}: {said[-300:]!r}")
    print(f"Done {seed} runs in {seconds} second(s)")


main(*sys.argv[1:])
