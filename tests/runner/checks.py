"""Holds a command's output against its CHECK lines."""

import json
import re
from typing import Optional

from runner.directives import Check


def json_complaint(check: Check, stdout: str) -> Optional[str]:
    path, _, wanted = check.text.partition(" = ")
    try:
        value = json.loads(stdout)
        for key in path.split("."):
            value = value[int(key) if isinstance(value, list) else key]
        is_equal = value == json.loads(wanted)
    except (ValueError, LookupError, TypeError) as error:
        return f"CHECK-JSON: {check.text}: {error!r}"
    return None if is_equal else f"{path} is {json.dumps(value)}, not {wanted}"


def first_complaint(checks: list[Check], stdout: str, stderr: str) -> Optional[str]:
    output, position = stdout + stderr, 0
    for check in checks:
        if check.kind == "CHECK-JSON":
            if complaint := json_complaint(check, stdout):
                return complaint
            continue
        pattern = re.compile(check.text if check.is_regex else re.escape(check.text), re.MULTILINE)
        if check.kind == "CHECK":
            match = pattern.search(output, position)
            if not match:
                return f"not found{' after the previous match' if position else ''}: {check.text}"
            position = match.end()
        elif (count := len(pattern.findall(output))) != check.count:
            return f"found {count} times, not {check.count}: {check.text}"
    return None
