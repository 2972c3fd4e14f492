"""What a release's JSON is held to. An object may gain keys; all else must be equal, but for:

"<string>", "<number>", "<bool>", "<list>", "<object>", "<any>"    any such value
{"<has>": [A, B]}                                                  a list with both, and maybe more
"""

import json

KINDS = {
    "<bool>": (bool,),
    "<number>": (int, float),
    "<string>": (str,),
    "<list>": (list,),
    "<object>": (dict,),
}
# The answers themselves. Other keys hold wording, times, paths and the ways of today's compiler.
FIXED_KEYS = {"outputs", "mutated", "verdict", "node", "op", "side", "on", "against", "upheld"}
FIXED_KEYS |= {"pass", "rule", "at", "graphs", "ops_before", "output", "verified"}
COUNTS_BY_NAME = {"ops", "rules", "verdicts"}


def kind_of(value):
    return next((name for name, types in KINDS.items() if type(value) in types), "<any>")


def outline_of(value, key=""):
    if isinstance(value, dict) and key not in COUNTS_BY_NAME:
        return {name: outline_of(item, name) for name, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {"<has>": [outline_of(value[0])]}
    return kind_of(value)


def pattern_of(answer):
    return {
        key: value if key in FIXED_KEYS else outline_of(value, key) for key, value in answer.items()
    }


def fits(value, pattern):
    return not any(losses(value, pattern))


def losses(value, pattern, path="json"):
    """Yields a line for each part of the pattern that the value lacks."""
    if isinstance(pattern, dict) and "<has>" in pattern:
        for wanted in pattern["<has>"]:
            if not (isinstance(value, list) and any(fits(item, wanted) for item in value)):
                yield f"{path} has no {json.dumps(wanted)}"
    elif isinstance(pattern, dict) and isinstance(value, dict):
        for key, wanted in pattern.items():
            if key in value:
                yield from losses(value[key], wanted, f"{path}.{key}")
            else:
                yield f"{path}.{key} is lost"
    elif isinstance(pattern, list) and isinstance(value, list) and len(value) == len(pattern):
        for place, wanted in enumerate(pattern):
            yield from losses(value[place], wanted, f"{path}.{place}")
    # As text, since Python holds -0.0 equal to 0.0, and True to 1.
    elif pattern not in ("<any>", kind_of(value)) and json.dumps(value) != json.dumps(pattern):
        yield f"{path} is {json.dumps(value)}, not {json.dumps(pattern)}"
