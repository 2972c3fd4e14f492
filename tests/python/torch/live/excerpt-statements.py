# What a repro keeps of the user's code.
# RUN: LOGNAME=ada PYTHONPATH=%R/scripts/python $PYTHON -B %s
import ast

from tgdb.torch.excerpt import statements

SOURCE = '''"""By ada."""
import json, os
import torch
def unused(): return json.dumps(1)
@torch.library.register_fake("my::op")
def fake(x): return x
weights = torch.load("/home/ada/run/w.pt")  # of ada
print(f"ada has {weights.sum() / 2} in a/b", "--out=~/logs/x", "../up/y.txt")
'''
tree = statements.without_unused(statements.fit_to_post(ast.parse(SOURCE)))
tree = statements.without_unused_imports(tree)
assert [line for line in ast.unparse(tree).splitlines() if line] == [
    "import torch",
    "@torch.library.register_fake('my::op')",
    "def fake(x):",
    "    return x",
    "weights = torch.load('w.pt')",
    "print(f'USER has {weights.sum() / 2} in a/b', '--out=x', 'y.txt')",
], ast.unparse(tree)
assert statements.loses_a_name(tree, statements.without(tree, [tree.body[2]]))
assert not statements.loses_a_name(tree, statements.without(tree, [tree.body[3]]))
