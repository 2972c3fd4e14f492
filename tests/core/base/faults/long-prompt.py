# RUN: PYTHONPATH=%S/inputs $PYTHON %s
"""Under `make sanitize` this finds leaks too. tests/bench/prompt_memory.py measures the memory."""

from long_prompt import Prompt
from sandbox import assert_tidy

prompt = Prompt()
prompt.feed(3)
before = [files for files, _, _ in prompt.measure()]
prompt.feed(40)
assert [files for files, _, _ in prompt.measure()] == before and len(before) == 2
assert prompt.errors == 4 * prompt.rounds, prompt.errors
prompt.close()
assert_tidy()
